"""Choosing the point to serve, from validation alone."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from stepout.arrays import Floats
from stepout.metrics.uncertainty import clearly_above, standard_error
from stepout.report.front import curves
from stepout.settings.schema import ChoiceSettings

_LEAST_GAIN = 1.01
_HIGHEST_DEGREE = 3
_ROUNDING = 1 + 1e-6


class Choice(NamedTuple):
    point: str | None
    reason: str


def choose(
    groups: pl.DataFrame,
    valid: Mapping[str, Floats],
    settings: ChoiceSettings,
    by: str,
    cap: float | None,
) -> Choice:
    """`groups` has the means of each trained or re-ranked group, and `valid` its NDCG per user."""
    if settings.point is not None:
        return Choice(settings.point, "the settings name it")
    if not valid:
        return Choice(None, "there is no validation part to choose on")
    if len(groups) == 1:
        return Choice(groups["group"][0], "it is the only trained point")
    allowed = groups.filter(pl.col("max_exposure") <= (cap or 1) * _ROUNDING)
    rows = {row["group"]: row for row in allowed.iter_rows(named=True)}
    smooth: dict[str, Floats] = {}
    starts = []
    for curve in curves(groups).values():
        raw = np.array([valid[name] for name in curve["group"]])
        # The accuracy of re-ranked lists falls about in step with the relevance that they give up.
        along = curve["cost"].fill_null(0) if curve["rerank"].count() else curve[by]
        smooth.update(zip(curve["group"], smoothed(along.to_numpy(), raw), strict=True))
        starts += [name for name in curve["group"] if name in rows][:1]

    def accuracy(name: str) -> float:
        return float(smooth[name].mean())

    # A plain model counts as the most accurate until another point clearly beats it.
    best, top = max(starts, key=accuracy), max(rows, key=accuracy)
    if clearly_above(smooth[top], smooth[best], errors=2):
        best = top

    def qualifies(name: str) -> bool:
        tolerance, loss = (1 - settings.keep_ndcg) * accuracy(best), smooth[best] - smooth[name]
        # Where the error is larger than the tolerance, the data cannot tell.
        return bool(
            (settings.keep_ndcg == 0 or max(loss.mean(), standard_error(loss)) <= tolerance)
            and rows[name]["coverage"] >= settings.keep_coverage * rows[best]["coverage"]
            and rows[name][by] > _LEAST_GAIN * rows[best][by]
        )

    terms = (
        f"{settings.keep_ndcg:.0%} of the smoothed validation NDCG "
        f"and {settings.keep_coverage:.0%} of the coverage"
    )
    if qualified := list(filter(qualifies, rows)):
        chosen = max(qualified, key=lambda name: rows[name][by])
        return Choice(chosen, f"it has the highest {by} of the points that keep {terms} of {best}")
    return Choice(
        best, f"it is the most accurate, and no point of higher {by} is known to keep {terms}"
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
