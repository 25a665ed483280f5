"""report.html: one file that works offline, and holds aggregates only."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from stepout.arrays import Floats
from stepout.report.closing import title
from stepout.report.front import accuracy_name, curves, means, with_groups

# Each metric's label, whether it is a share, and its meaning.
_METRICS = {
    "ndcg": ("Accuracy (NDCG)", False, "how high in their lists users find what they later chose"),
    "hr": ("Hit rate (HR)", True, "how much of what users later chose is in their lists"),
    "valid_ndcg": ("Validation NDCG", False, "accuracy on the part that the choice was made on"),
    "lambda1": ("Spread (λ₁)", False, "how easily news travels on the network; higher is easier"),
    "reach": ("Reach", True, "the share of users who end up holding a piece of news"),
    "cross_community": ("Crossing", True, "the share of recommendations from another community"),
    "coverage": ("Coverage", True, "the share of the catalogue that anyone is shown"),
    "max_exposure": ("Top exposure", True, "the share of users shown the most-shown item"),
    "gini": ("Inequality (Gini)", False, "how unequally often the items are shown"),
}
_GOALS = {
    "lambda1": "how easily news spreads (λ₁)",
    "reach": "the share of users whom news reaches",
    "cross_community": "the share of recommendations that cross communities",
}


def page(
    front: pl.DataFrame,
    summary: dict[str, Any],
    settings: dict[str, Any],
    flow_now: Floats,
    flows: Mapping[str, Floats],
) -> str:
    """`flow_now` is that of the interactions, and `flows` are those of each point's lists."""
    grouped = with_groups(front)
    groups = means(grouped)
    rows = {row["group"]: row for row in groups.iter_rows(named=True)}
    lines = {name: curve["group"].to_list() for name, curve in curves(groups).items()}
    metrics = {
        name: dict(zip(("label", "share", "meaning"), entry, strict=True))
        for name, entry in _METRICS.items()
        if front[name].count()
    }
    for name, seeds in grouped.group_by("group"):
        rows[name[0]]["ranges"] = {m: [seeds[m].min(), seeds[m].max()] for m in metrics}

    before, after = _compared(summary, list(lines.values())[-1])
    accuracy = accuracy_name(front)
    environment = Environment(
        loader=PackageLoader("stepout.report", "template"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["figure"] = _figure
    return environment.get_template("report.html").render(
        title=title(summary),
        finding=_finding(summary, rows, accuracy),
        summary=summary,
        settings=settings,
        metrics=metrics,
        rows=rows,
        before=rows[before],
        after=rows[after],
        seeds=front["seed"].drop_nulls().n_unique(),
        flows={
            "What users have now": _shares(flow_now),
            f"Before: {before}": _shares(flows[before]),
            f"After: {after}": _shares(flows[after]),
        },
        chart={
            "rows": rows,
            "curves": lines,
            "metrics": metrics,
            "x": summary["pursued"],
            "y": accuracy if accuracy in metrics else "coverage",
            "base": summary["lambda1_base"],
            "cap": summary["cap"],
        },
    )


def _compared(summary: dict[str, Any], last_curve: list[str]) -> tuple[str, str]:
    """The chosen point and its plain one. Where those are the same, the ends of the last curve."""
    if summary["chosen"] and summary["chosen"] != summary["against"]["point"]:
        return summary["against"]["point"], summary["chosen"]
    return last_curve[0], last_curve[-1]


def _finding(summary: dict[str, Any], rows: dict[str, Any], accuracy: str) -> str:
    chosen, against, pursued = summary["chosen"], summary["against"], summary["pursued"]
    if chosen is None:
        return f"No point is chosen, because {summary['reason']}: pick one from the front below."
    if chosen == against["point"]:
        return (
            f"Serve {chosen} as it is, which gains and costs nothing, because {summary['reason']}."
        )
    old, new = rows[against["point"]], rows[chosen]
    start, end = (_figure(row[pursued], pursued != "lambda1") for row in (old, new))
    gain = (
        f"{'raises' if new[pursued] >= old[pursued] else 'lowers'} {_GOALS[pursued]} from "
        f"{start} to {end}"
    )
    if old[pursued]:
        gain += f" ({new[pursued] / old[pursued] - 1:+.0%})"
    if not old[accuracy]:
        return f"Serve {chosen}: it {gain}, at a cost in accuracy that was not measured."
    change = new[accuracy] / old[accuracy] - 1
    cost = (
        f"costs {-change:.1%} of the accuracy" if change < 0 else f"gains {change:.1%} in accuracy"
    )
    if against.get("ndcg_change_low") is not None:
        low, high = against["ndcg_change_low"], against["ndcg_change_high"]
        cost += f" (95% interval of the change: {low:+.1%} to {high:+.1%})"
    return f"Serve {chosen}: it {gain}, and {cost}."


def _figure(value: float | None, share: bool = False) -> str:
    if value is None:
        return ""
    return f"{value:.1%}" if share else f"{value:.1f}" if value >= 10 else f"{value:.4f}"


def _shares(flow: Floats) -> list[list[float]]:
    shares = flow / np.maximum(flow.sum(axis=1, keepdims=True), 1)
    return [[round(float(share), 4) for share in row] for row in shares]
