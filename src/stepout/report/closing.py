"""The few lines with which a run ends."""

from typing import Any

import polars as pl

from stepout.metrics.registry import METRICS, metric_named
from stepout.report.finding import against_baselines, finding, goal_names
from stepout.report.front import means, with_groups
from stepout.report.text import aligned

_COLUMNS = {name: metric.format for name, metric in METRICS.items() if metric.in_terminal}


def closing(front: pl.DataFrame, summary: dict[str, Any]) -> str:
    """Return the table of the points, the choice, the warnings and the report's own finding."""
    chosen = summary["chosen"]
    shown = _COLUMNS | {goal: metric_named(goal).format for goal in goal_names(summary)}
    shown = {name: form for name, form in shown.items() if front[name].count()}
    rows = [["point", *shown, ""]]
    for row in means(with_groups(front)).iter_rows(named=True):
        cells = ["" if row[name] is None else f"{row[name]:{form}}" for name, form in shown.items()]
        marks = ", ".join(flag for flag in ("pareto", "chosen") if row[flag])
        rows.append([row["group"], *cells, marks])
    lines = [
        f"{title(summary)}. The base graph has λ₁ = {summary['lambda1_base']:.4f}.",
        "",
        *aligned(rows),
        "",
        *([f"Chosen: {chosen}, because {summary['reason']}."] if chosen else ()),
        *(_changes(summary["changes"]) if "changes" in summary else ()),
        *(f"Warning: {warning}" for warning in summary["warnings"]),
        "",
        " ".join([*finding(front, summary), *against_baselines(front, summary)]),
    ]
    return "\n".join(lines)


def _changes(changes: dict[str, Any]) -> list[str]:
    """Return the lines that compare this run with the one that it is like."""
    rows = [["", "last run", "now", ""]]
    for name, form in _COLUMNS.items():
        before, now = changes["metrics"][name]
        if before is not None and now is not None:
            change = f"{now / before - 1:+.1%}" if before else ""
            rows.append([name, f"{before:{form}}", f"{now:{form}}", change])
    lists = changes["lists"]
    return [
        "",
        *aligned(rows),
        "",
        f"Of the {lists['users_in_both']:,} users in both runs, {lists['same_list']:,} have the "
        f"same items as before, and {lists['share_kept']:.0%} of their recommendations stayed. "
        f"{lists['new_users']:,} users are new, and {lists['gone_users']:,} are gone.",
    ]


def title(summary: dict[str, Any]) -> str:
    """Return the title that the terminal, the figure and the page share."""
    return f"The front of {summary['dataset']}" + (
        " (synthetic data)" if summary["synthetic"] else ""
    )
