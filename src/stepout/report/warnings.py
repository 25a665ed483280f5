"""What a user must know before they trust a front."""

from collections.abc import Mapping

import polars as pl

from stepout.arrays import Floats
from stepout.metrics.uncertainty import clearly_above

_LEAST_ROOM = 1.03


def warnings(groups: pl.DataFrame, valid: Mapping[str, Floats]) -> list[str]:
    """`groups` has a row of means for each trained group, and `valid` NDCG per user by group."""
    found = []
    best = max(groups["group"], key=lambda name: valid[name].mean())
    if not clearly_above(valid[best], valid["popular"], errors=2):
        found.append(
            "The trained model is no better than popularity on validation, as far as the data can "
            f"tell (NDCG {valid[best].mean():.4f} against {valid['popular'].mean():.4f})."
        )
    swept = groups.filter(pl.col("alpha").is_not_null())
    plain = groups.filter(pl.col("objective") == "plain").join(swept, on="model", how="semi")
    if len(plain) and len(swept) > 1:
        start, highest = plain["lambda1"][0], swept["lambda1"].to_numpy().max()
        if highest < _LEAST_ROOM * start:
            found.append(
                f"α has no room to move λ₁ on this data: the plain model gives {start:.1f}, "
                f"and no α gives more than {highest:.1f}."
            )
    return found
