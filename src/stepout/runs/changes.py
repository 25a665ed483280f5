"""How the chosen point's metrics and the served lists differ between two runs."""

import math
from typing import Any

import polars as pl

from stepout.atomic import read_json
from stepout.report import front
from stepout.runs.catalogue import scan
from stepout.runs.folder import Folder

# A smaller fall is common between two splits of the same data.
_LEAST_FALL = 0.1


def with_changes(
    summary: dict[str, Any], last: Folder, this: Folder, served_goals: dict[str, list[Any]]
) -> dict[str, Any]:
    """Add to a summary the changes from the last run, and a warning for each clear fall."""
    found = _changes(last, this) | {"served_goals": served_goals}
    ndcg = {
        name: pair
        for name, pair in found["metrics"].items()
        if name in ("ndcg", "ndcg_low", "ndcg_high")
    }
    watched = {"ndcg": ndcg} | {goal: {goal: pair} for goal, pair in served_goals.items()}
    reference = read_json(last.summary).get("changes", {}).get("reference", {})
    falls, found["reference"] = find_falls(watched, reference)
    return summary | {"changes": found, "warnings": [*summary["warnings"], *falls]}


def find_falls(
    watched: dict[str, dict[str, list[Any]]], reference: dict[str, Any]
) -> tuple[list[str], dict[str, Any]]:
    """Return a warning for each watched metric that clearly falls, and the next run's reference.

    Each has [last run's, this run's] for its value and for the ends of its interval, if it has one.
    A slow decline shows against `reference`: the figures of the run that the refreshes began with.
    After a warning they are this run's, so that a fall which was accepted holds back no later run.
    """
    warnings: list[str] = []
    next_reference: dict[str, Any] = {}
    for name, pairs in watched.items():
        overall = {key: [reference.get(key, last), now] for key, (last, now) in pairs.items()}
        subject = name if name == "ndcg" else f"The served lists' {name}"
        kept = {key: first for key, (first, _) in overall.items()}
        for when, figures in (("in the last run", pairs), ("some refreshes ago", overall)):
            if clearly_falls(name, figures):
                before, now = figures[name]
                warnings.append(f"{subject} fell from {before:.4g} {when} to {now:.4g}.")
                kept = {key: value for key, (_, value) in pairs.items()}
                break
        next_reference |= kept
    return warnings, next_reference


def clearly_falls(name: str, metrics: dict[str, list[Any]]) -> bool:
    """Return whether it falls by a tenth, and by more than chance if it has intervals.

    The two runs have different test parts, so their errors add in quadrature.
    """
    before, now = metrics[name]
    if before is None or now is None:
        return False
    ends = zip(metrics.get(f"{name}_low", ()), metrics.get(f"{name}_high", ()), strict=True)
    chance = math.hypot(*((high - low) / 2 for low, high in ends if low is not None))
    return bool(before - now > max(_LEAST_FALL * abs(before), chance))


def _changes(last: Folder, this: Folder) -> dict[str, Any]:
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
