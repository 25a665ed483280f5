"""Gather the points into the front, choose one, and draw the figure."""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from stepout.arrays import Floats
from stepout.atomic import read_json, replacing, write_json
from stepout.data.network import row_sizes
from stepout.metrics.registry import METRICS
from stepout.report import front
from stepout.report.choice import Choice, choose
from stepout.report.closing import title
from stepout.report.goals import crossing_facts, estimated_cost
from stepout.report.intervals import intervals
from stepout.report.warnings import best_baseline, over_budget, warnings
from stepout.runs.folder import Folder
from stepout.runs.inherited import steadied_serving
from stepout.runs.known import known_graph, load_known
from stepout.runs.store import load_arrays, load_base_graph, load_matrix
from stepout.settings.points import BLEND, POINT_SETTINGS, Point, all_points, named
from stepout.settings.schema import Settings
from stepout.steps import Step

_COUNTS = ("users", "items", "interactions", "links", "dropped", "read")


def run(settings: Settings, folder: Folder) -> None:
    from stepout.report.figure import draw_front

    picked = read_json(folder.baselines)
    points = [p for p in all_points(settings) if p.model != "recent" or "recent" in picked]
    details = {point: load_arrays(folder.details(point.name)) for point in points}
    results = {point: read_json(folder.metrics(point.name)) for point in points}
    for metric in METRICS:
        _add_intervals(results, metric, details)
    rows = front.table(results)

    caps = {point.seed: float(found["cap"]) for point, found in details.items() if point.rerank}
    cap = float(np.mean(list(caps.values()))) if caps else settings.rerank.cap
    valid, crossing = _by_group(details, "valid_ndcg"), _by_group(details, "crossing")
    wanted = settings.choose.model_copy(update={"point": settings.choose.point or settings.only})
    figures = _figures_for_choice(folder, details)
    choice = choose(figures, valid, crossing, wanted, settings.choice_weights, cap)
    against, cost = _against(choice, points, details), estimated_cost(figures, choice.point)
    base = known_graph(load_base_graph(folder), load_known(folder))
    goals = settings.choice_weights if settings.rerank.name == "none" else settings.rerank.weights
    rows = rows.with_columns(chosen=pl.col("point").eq_missing(choice.point))

    facts = read_json(folder.clean_facts)
    summary = {
        "dataset": settings.dataset.name,
        "synthetic": settings.dataset.is_synthetic,
        **{key: facts[key] for key in _COUNTS},
        "split": read_json(folder.split_facts),
        "lambda1_base": round(float(load_arrays(folder.eigenvector)["lambda1"]), 8),
        "pursued": settings.plotted_metric,
        "goals": goals,
        "cap": cap,
        "chosen": choice.point,
        "reason": choice.reason,
        "against": against,
        "estimated_cost": cost,
        "baselines": picked,
        **read_json(folder.weighting),
        "best_baseline": best_baseline(valid),
        "test_users_without_history": _share_without_history(folder),
        **crossing_facts(base, crossing, against["point"] if against else None, choice.point),
        "warnings": [
            *facts["warnings"],
            *warnings(_groups(rows), valid, goals),
            *over_budget(cost, settings.choose.keep_ndcg),
        ],
    }
    chosen = named(points, choice.point) if choice.point else None
    write_json(folder.choice, _to_refit(chosen, folder))
    serving = _to_serve(chosen, settings, details, caps) | _blend(chosen, folder)
    write_json(folder.serving, steadied_serving(folder, serving))
    write_json(folder.summary, summary)
    with replacing(folder.front) as scratch:
        rows.drop("group").write_csv(scratch)
    with replacing(folder.figure) as scratch:
        draw_front(rows, summary, settings.evaluation.n, title(summary), scratch)


def _share_without_history(folder: Folder) -> float | None:
    """Return the share of the test part's users who have no interaction in the training part."""
    tested = row_sizes(load_matrix(folder.test)) > 0
    is_new = row_sizes(load_matrix(folder.train))[tested] == 0
    return float(is_new.mean()) if tested.any() else None


def _groups(rows: pl.DataFrame) -> pl.DataFrame:
    return front.means(rows).filter(pl.col("objective").is_not_null())


def _figures_for_choice(folder: Folder, details: dict[Point, dict[str, Floats]]) -> pl.DataFrame:
    """Return each group's metrics among the known users and items, and its re-ranking `cost`."""
    known = {point: read_json(folder.known_metrics(point.name)) for point in details}
    groups = _groups(front.table(known))
    return groups.with_columns(
        pl.Series(column, map(_by_group(details, column).get, groups["group"]), pl.Float64)
        for column in ("cost", "cost_error")
    )


def _plain_of(point: Point, points: list[Point]) -> Point:
    """Return the plain point of the same model and seed, or else the first point."""
    return point.plain if point.plain in points else points[0]


def _add_intervals(
    results: dict[Point, dict[str, Any]], metric: str, details: dict[Point, dict[str, Floats]]
) -> None:
    points = list(results)
    if (totals := details[points[0]].get(f"{metric}_of")) is not None:
        per_user = {point.name: details[point][metric] for point in points}
        found = intervals(
            metric, per_user, {p.name: _plain_of(p, points).name for p in points}, totals
        )
        for point in points:
            results[point] |= found[point.name]


def _by_group(details: dict[Point, dict[str, Floats]], metric: str) -> dict[str, Floats]:
    """The mean over the seeds, for the groups that have this detail."""
    seeds: dict[str, list[Floats]] = {}
    for point, found in details.items():
        if metric in found:
            seeds.setdefault(point.group, []).append(found[metric])
    return {group: np.mean(values, axis=0) for group, values in seeds.items()}


def _against(
    choice: Choice, points: list[Point], details: dict[Point, dict[str, Floats]]
) -> dict[str, Any] | None:
    """Return the chosen point's plain point, and the changes from it, over all the seeds."""
    if choice.point is None:
        return None
    plain = _plain_of(named(points, choice.point), points).group
    found: dict[str, Any] = {"point": plain}
    for metric in METRICS:
        if (totals := details[points[0]].get(f"{metric}_of")) is not None:
            pair = {name: _by_group(details, metric)[name] for name in (plain, choice.point)}
            found |= intervals(metric, pair, dict.fromkeys(pair, plain), totals)[choice.point]
    return found


def _to_refit(chosen: Point | None, folder: Folder) -> dict[str, Any]:
    if chosen is None or not chosen.source.is_trained:
        return {}
    training = read_json(folder.training(chosen.source.name))
    return {
        "point": asdict(chosen.source),
        "epochs": training["epochs"],
        "picked": training["picked"],
    }


def _blend(chosen: Point | None, folder: Folder) -> dict[str, Any]:
    """Return the weights of the chosen point's blend, if it has one."""
    if chosen is None or chosen.model != BLEND:
        return {}
    return {"blend": read_json(folder.training(chosen.base.name))["weights"]}


def _to_serve(
    chosen: Point | None,
    settings: Settings,
    details: dict[Point, dict[str, Floats]],
    caps: dict[int | None, float],
) -> dict[str, Any]:
    """A trained point that the user names is served without the cap, as is one of rerank=none."""
    if chosen is None:
        return {"point": None}
    capped = chosen.rerank or (settings.choose.point is None and settings.rerank.name != "none")
    return {
        "point": chosen.name,
        "model": chosen.model,
        "strength": float(details[chosen].get("strength", 0)),
        "cap": caps.get(chosen.seed, settings.rerank.cap) if capped else None,
    }


STEP = Step(
    run,
    settings=(*POINT_SETTINGS, "evaluation"),
    reads=lambda f: [
        *(f.clean_facts, f.split_facts, *f.base_graph, f.known, f.baselines, f.weighting, f.test),
        *(f.all_trainings, f.all_metrics, f.inherited),
    ],
    writes=lambda f: [f.front, f.summary, f.figure, f.choice, f.serving],
)
