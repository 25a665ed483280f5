"""How much each user's list changes from one point to another."""

import numpy as np
import polars as pl


def new_items(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """Return each `user` who has a list `after`, and how many of its items are `new` to it."""
    earlier = before.select("user", "item", listed=True)
    entries = after.join(earlier, ["user", "item"], "left", maintain_order="left")
    return entries.group_by("user", maintain_order=True).agg(new=pl.col("listed").null_count())


def turnover_sentence(counts: pl.DataFrame) -> str:
    """Say how many lists change and by how much, given the result of `new_items`."""
    changed = counts["new"].to_numpy()
    changed = changed[changed > 0]
    if len(changed) == 0:
        return f"All {len(counts):,} users keep the same items."
    most = np.quantile(changed, 0.99, method="inverted_cdf")
    return (
        f"The list changes for {len(changed):,} of {len(counts):,} users "
        f"({len(changed) / len(counts):.0%}). Those users get {changed.mean():.1f} new items on "
        f"average, and 99% of them at most {most}."
    )
