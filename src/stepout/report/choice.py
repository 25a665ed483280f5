"""Choosing the point to serve, from validation alone."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from stepout.arrays import Floats
from stepout.config import ChoiceSettings
from stepout.metrics.uncertainty import clearly_above, standard_error

_LEAST_GAIN = 1.01
_HIGHEST_DEGREE = 3


class Choice(NamedTuple):
    point: str
    reason: str


def choose(groups: pl.DataFrame, valid: Mapping[str, Floats], settings: ChoiceSettings) -> Choice:
    """`groups` has a row of means for each trained group, and `valid` its NDCG per user."""
    if settings.point is not None:
        return Choice(settings.point, "choose.point names it")
    if len(groups) == 1:
        return Choice(groups["group"][0], "it is the only trained point")
    by = settings.by
    rows = {row["group"]: row for row in groups.iter_rows(named=True)}
    smooth: dict[str, Floats] = {}
    starts = []
    for curve in groups.partition_by("model"):
        raw = np.array([valid[name] for name in curve["group"]])
        smooth.update(zip(curve["group"], smoothed(curve[by].to_numpy(), raw), strict=True))
        starts.append(curve["group"][0])

    def accuracy(name: str) -> float:
        return float(smooth[name].mean())

    # A plain model counts as the most accurate until another point clearly beats it.
    best, top = max(starts, key=accuracy), max(smooth, key=accuracy)
    if clearly_above(smooth[top], smooth[best], errors=2):
        best = top

    def qualifies(name: str) -> bool:
        margin = smooth[name] - settings.keep_ndcg * smooth[best]
        return bool(
            (settings.keep_ndcg == 0 or margin.mean() > standard_error(margin))
            and rows[name]["coverage"] >= settings.keep_coverage * rows[best]["coverage"]
            and rows[name][by] > _LEAST_GAIN * rows[best][by]
        )

    terms = (
        f"{settings.keep_ndcg:.0%} of the validation NDCG "
        f"and {settings.keep_coverage:.0%} of the coverage"
    )
    if qualified := list(filter(qualifies, rows)):
        chosen = max(qualified, key=lambda name: rows[name][by])
        return Choice(chosen, f"it has the highest {by} of the points that keep {terms} of {best}")
    return Choice(
        best, f"it is the most accurate, and no point of higher {by} clearly keeps {terms}"
    )


def smoothed(x: Floats, values: Floats) -> Floats:
    """Each user's values along a curve (points × users), as a polynomial in x.

    All users share one degree: 1, and more for as long as the next term clearly matters.
    """
    x = (x - x.mean()) / (x.std() or 1)
    degree = min(_HIGHEST_DEGREE, len(np.unique(x.round(6))) - 1)
    basis, _ = np.linalg.qr(np.vander(x, degree + 1, increasing=True))
    terms = basis.T @ values
    count = min(2, len(terms))
    while count < len(terms) and abs(terms[count].mean()) > 2 * standard_error(terms[count]):
        count += 1
    fitted: Floats = basis[:, :count] @ terms[:count]
    return fitted
