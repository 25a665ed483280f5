"""report.html: one file that works offline, and holds aggregates only."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from stepout.arrays import Floats
from stepout.metrics.flow import LETTERS
from stepout.metrics.registry import METRICS, Metric, metric_named
from stepout.report import glossary
from stepout.report.closing import title
from stepout.report.finding import Row, against_baselines, certainty, finding, goal_names, is_plain
from stepout.report.front import accuracy_name, curves, means, with_groups
from stepout.report.text import formatted, listed, percent

# These have a card even if they are not goals of the run, for one can be bought with another.
_GOALS = ("cross_community", "reach", "lambda1", "coverage")
_ALONG_THE_FRONT = ("cross_community", "reach", "coverage", "max_exposure")


def page(
    front: pl.DataFrame,
    summary: dict[str, Any],
    settings: dict[str, Any],
    history_flow: Floats,
    flows: Mapping[str, Floats],
    turnover: str | None,
) -> str:
    """Return the page as HTML.

    `history_flow` is the flow of the training part, and `flows` has that of each point's lists.
    `turnover` says how far the chosen lists differ from the plain ones.
    """
    goals = goal_names(summary)
    metrics = {
        name: metric_named(name)
        for name in (*METRICS, *goals)
        if metric_named(name).in_report and front[name].count()
    }
    rows = _rows(front, list(metrics))
    chosen = rows[summary["chosen"]] if summary["chosen"] else None
    plain = rows[summary["against"]["point"]] if chosen else next(iter(rows.values()))
    traded = chosen is not None and chosen is not plain and is_plain(plain)
    shown = {"Plain lists": plain} if is_plain(plain) else {}
    if chosen is not None and not is_plain(chosen):
        shown["Chosen lists"] = chosen
    cards = [*_GOALS, *goals, "cross_hr", accuracy_name(front), "max_exposure"]
    chart = _chart(front, summary, rows, metrics)
    strongest = max(row["position"] or 0 for row in rows.values())
    models = glossary.model_meanings(front["model"].to_list())
    return _template().render(
        title=title(summary),
        finding=finding(front, summary),
        certainty=certainty(summary) if traded else [],
        against_baselines=against_baselines(front, summary),
        meaning=chosen and glossary.point_meaning(chosen, models, strongest),
        summary=summary,
        settings=settings,
        metrics=metrics,
        goals=[metrics[name].label for name in goals],
        cards=[name for name in dict.fromkeys(cards) if name in metrics],
        rows=rows,
        plain=plain,
        chosen=chosen,
        traded=traded,
        turnover=turnover,
        another=_neighbour(rows, summary["chosen"]),
        models=models,
        drop_reasons=glossary.DROP_REASONS,
        seeds=front["seed"].drop_nulls().n_unique(),
        letters=LETTERS,
        flows={"Users' own history": _shares(history_flow)}
        | {f"{name} ({row['group']})": _shares(flows[row["group"]]) for name, row in shown.items()},
        along=[name for name in _ALONG_THE_FRONT if name != chart["x"]][-3:],
        chart=chart,
    )


def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("stepout.report", "template"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"formatted": formatted, "percent": percent, "listed": listed}
    return environment.get_template("report.html")


def _rows(front: pl.DataFrame, metrics: list[str]) -> dict[str, Row]:
    """Return each point's means, with its dot's `label` and each metric's range over the seeds."""
    grouped, rows = with_groups(front), {}
    for row in means(grouped).iter_rows(named=True):
        seeds = grouped.filter(group=row["group"])
        rows[row["group"]] = row | {
            "ranges": {name: [seeds[name].min(), seeds[name].max()] for name in metrics},
            "label": glossary.dot_label(row),
            "plain": is_plain(row),
        }
    return rows


def _neighbour(rows: dict[str, Row], chosen: str | None) -> str | None:
    """Return the point next to the chosen one, as an example of another that can be served."""
    others = [name for name, row in rows.items() if row["objective"] and name != chosen]
    later = list(rows)[list(rows).index(chosen) :] if chosen else others[1:]
    return next((name for name in (*later, *reversed(others)) if name in others), None)


def _chart(
    front: pl.DataFrame, summary: dict[str, Any], rows: dict[str, Row], metrics: dict[str, Metric]
) -> dict[str, Any]:
    """Return all that report.js draws from."""
    accuracy = accuracy_name(front)
    # These draw a dashed line across a chart of their metric.
    levels = {
        "lambda1": (summary["lambda1_base"], "without lists"),
        "cross_community": (summary["history_crossing"], "own history"),
        "max_exposure": (summary["cap"] if summary["cap"] != 1 else None, "cap"),
    }
    return {
        "rows": rows,
        "curves": [
            {"title": name, "points": curve["group"].to_list()}
            for name, curve in curves(means(with_groups(front))).items()
        ],
        "baselines": [name for name, row in rows.items() if row["objective"] is None],
        "metrics": [
            {
                "name": name,
                "label": metric.label,
                "meaning": metric.meaning,
                "share": metric.is_share,
                "direction": -1 if metric.lower_is_better else 1,
            }
            for name, metric in metrics.items()
        ],
        "levels": {name: level for name, level in levels.items() if level[0] is not None},
        "x": goal_names(summary)[0],
        "y": accuracy if accuracy in metrics else "coverage",
    }


def _shares(flow: Floats) -> list[list[float]]:
    shares = flow / np.maximum(flow.sum(axis=1, keepdims=True), 1)
    return [[round(float(share), 4) for share in row] for row in shares]
