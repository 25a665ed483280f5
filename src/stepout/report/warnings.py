"""What a user must know before they trust a front."""

from collections.abc import Mapping

import polars as pl

from stepout.arrays import Floats
from stepout.metrics.uncertainty import clearly_above
from stepout.report.front import curves

_LEAST_ROOM = 1.03


def warnings(groups: pl.DataFrame, valid: Mapping[str, Floats], pursued: str) -> list[str]:
    """`groups` has the means of each trained or re-ranked group, and `valid` its NDCG per user."""
    found = []
    if valid:
        best = max(groups["group"], key=lambda name: valid[name].mean())
        if not clearly_above(valid[best], valid["popular"], errors=2):
            found.append(
                "The model is no better than popularity on validation, as far as the data can "
                f"tell (NDCG {valid[best].mean():.4f} against {valid['popular'].mean():.4f})."
            )
    for curve in curves(groups).values():
        if len(curve) < 3:
            continue
        knob, metric = ("Re-ranking", pursued) if curve["rerank"].count() else ("α", "lambda1")
        start, highest = curve[metric][0], curve[metric][1:].to_numpy().max()
        if highest <= _LEAST_ROOM * start:
            found.append(
                f"{knob} has no room to move {metric.replace('lambda1', 'λ₁')} on this data: the "
                f"plain lists give {start:.4g}, and no other point gives more than {highest:.4g}."
            )
    return found
