"""The table of points, and which of them are on the Pareto front."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from stepout.arrays import Bools, Floats
from stepout.settings.points import Point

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
"""The columns that hold a Point's fields."""
_FLAGS = ("pareto", "chosen")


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
    """Read front.csv, in which a column may be empty throughout."""
    text = pl.read_csv(source, infer_schema=False)
    if "position" not in text:  # stepout 0.1.0 has it only in a re-ranked point's name
        position = pl.col("point").str.extract(r"_(\d+)(?:_seed\d+)?$").alias("position")
        text = text.insert_column(len(_IDENTITY) - 1, position)
    return text.with_columns(
        *(pl.col(name).cast(kind) for name, kind in _IDENTITY.items()),
        pl.col(metric_names(text)).cast(pl.Float64),
        pl.col(_FLAGS) == "true",
    )


def points(front: pl.DataFrame) -> list[Point]:
    return [
        Point(**{field: row[field] for field in _FIELDS}, repeat=row["point"] != row["group"])
        for row in with_groups(front).iter_rows(named=True)
    ]
