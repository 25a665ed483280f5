"""The table of points, and which of them are on the Pareto front."""

import csv
import io
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from stepout.arrays import Bools, Floats
from stepout.settings.points import Point

CURVE_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7")
"""The curves take these in their order. They are Okabe and Ito's, for colour-blind readers."""
# Enough for any use, and few enough to hide the last bits, which differ between BLAS builds.
_DIGITS = 8
_IDENTITY = {
    "point": pl.String,
    "model": pl.String,
    "objective": pl.String,
    "alpha": pl.Float64,
    "rerank": pl.String,
    "seed": pl.Int64,
    "position": pl.Int64,
}
_FIELDS = list(_IDENTITY)[1:]
"""These columns hold a Point's fields."""
_FLAGS = ("pareto", "chosen")
_TYPES = _IDENTITY | dict.fromkeys(_FLAGS, pl.Boolean)
"""Any other column is a metric."""
_PARSERS: dict[object, Callable[[str], Any]] = {
    pl.String: str,
    pl.Int64: int,
    pl.Float64: float,
    pl.Boolean: "true".__eq__,
}


def table(results: Mapping[Point, Mapping[str, float | None]]) -> pl.DataFrame:
    """Return one row per point, with its metrics, its `group` and `pareto`."""
    identities = [(p.name, *(getattr(p, field) for field in _FIELDS)) for p in results]
    metrics = pl.DataFrame(list(results.values()), infer_schema_length=None).cast(pl.Float64)
    rows = pl.DataFrame(identities, _IDENTITY, orient="row").with_columns(
        *metrics.select(pl.all().round_sig_figs(_DIGITS)),
        group=pl.Series(point.group for point in results),
    )
    trained = means(rows).filter(pl.col("objective").is_not_null())
    best = trained["group"].filter(
        undominated(trained.select(accuracy_name(rows), "lambda1").fill_null(0).to_numpy())
    )
    return rows.with_columns(pareto=pl.col("group").is_in(best.implode()))


def accuracy_name(front: pl.DataFrame) -> str:
    """Name the front's accuracy. Another system's candidates may come without a test part."""
    return "ndcg" if front["ndcg"].count() else "valid_ndcg"


def curves(groups: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Return the rows of each curve, by its title. A plain point starts each curve of its model."""
    found = {}
    for rows in groups.filter(pl.col("objective").is_not_null()).partition_by("model"):
        model, swept, reranked = rows["model"][0], rows["alpha"].count(), rows["rerank"].count()
        if swept or not reranked:
            found[f"{model}, per α" if swept else model] = rows.filter(pl.col("rerank").is_null())
        if reranked:
            found[f"{model}, re-ranked"] = rows.filter(pl.col("alpha").is_null())
    return found


def with_groups(front: pl.DataFrame) -> pl.DataFrame:
    """Add `group`: the name of the first of the points that differ in their seed alone."""
    return front.with_columns(group=pl.first("point").over(set(_FIELDS) - {"seed"}))


def metric_names(front: pl.DataFrame) -> list[str]:
    return [name for name in front.columns if name not in (*_IDENTITY, *_FLAGS, "group")]


def means(front: pl.DataFrame) -> pl.DataFrame:
    """Return one row per group, with each metric's mean over the seeds."""
    metrics = metric_names(front)
    return front.group_by("group", maintain_order=True).agg(
        pl.exclude(*metrics, *_FLAGS).first(),
        pl.col(metrics).mean(),
        pl.selectors.boolean().any(),
    )


def undominated(values: Floats) -> Bools:
    """Mark the rows that no other equals or beats in every column, and beats in one."""
    others, own = values[None, :, :], values[:, None, :]
    beaten = np.all(others >= own, axis=2) & np.any(others > own, axis=2)
    return np.asarray(~np.any(beaten, axis=1))


def read(source: bytes) -> pl.DataFrame:
    """Read front.csv, in which a column may be empty throughout.

    Neither this nor `points` runs a polars query, which hangs in a process forked after one.
    """
    names, *rows = csv.reader(io.StringIO(source.decode()))
    cells = dict(zip(names, zip(*rows, strict=True), strict=True))
    if "position" not in cells:  # format 1 has it only in a re-ranked point's name
        names.insert(len(_IDENTITY) - 1, "position")
        cells["position"] = tuple(
            rerank and point.removesuffix(f"_seed{seed}").split("_")[-1]
            for point, rerank, seed in zip(
                cells["point"], cells["rerank"], cells["seed"], strict=True
            )
        )
    return pl.DataFrame([_column(name, cells[name]) for name in names])


def _column(name: str, cells: tuple[str, ...]) -> pl.Series:
    kind = _TYPES.get(name, pl.Float64)
    return pl.Series(name, [_PARSERS[kind](cell) if cell else None for cell in cells], kind)


def points(front: pl.DataFrame) -> list[Point]:
    """Return the point of each row. Only its name tells whether it repeats another seed's."""
    found = []
    for name, *values in zip(*(front[column].to_list() for column in _IDENTITY), strict=True):
        point = Point(**dict(zip(_FIELDS, values, strict=True)))
        found.append(replace(point, repeat=point.name != name))
    return found
