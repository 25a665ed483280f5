"""How the chosen point's metrics and the served lists differ between two runs."""

from typing import Any

import polars as pl

from stepout.report import front
from stepout.runs.catalogue import scan
from stepout.runs.folder import Folder


def changes(last: Folder, this: Folder) -> dict[str, Any]:
    before, now = (front.read(run.front.read_bytes()).filter("chosen") for run in (last, this))
    shared = [name for name in front.metric_names(now) if name in before]
    old, new = (scan(run.recommendations).select("user", "item").collect() for run in (last, this))
    per_user = (
        old.with_columns(old=True)
        .join(new.with_columns(new=True), ["user", "item"], how="full", coalesce=True)
        .group_by("user")
        .agg(pl.col("old", "new").count(), kept=(pl.col("old") & pl.col("new")).sum())
    )
    both = per_user.filter(pl.col("old") > 0, pl.col("new") > 0)
    return {
        "metrics": {name: [before[name][0], now[name][0]] for name in shared},
        "lists": {
            "users_in_both": len(both),
            "new_users": int((per_user["old"] == 0).sum()),
            "gone_users": int((per_user["new"] == 0).sum()),
            "same_list": len(both.filter(pl.col("kept") == pl.max_horizontal("old", "new"))),
            "share_kept": int(both["kept"].sum()) / max(1, int(both["new"].sum())),
        },
    }
