"""Choosing the point to serve, from validation alone."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from stepout.arrays import Floats
from stepout.metrics.uncertainty import standard_error
from stepout.report.front import curves
from stepout.settings.schema import ChoiceSettings

_LEAST_GAIN = 0.01
_HIGHEST_DEGREE = 3
_ROUNDING = 1e-6


class Choice(NamedTuple):
    point: str | None
    reason: str
    """It is in plain words, and follows "because"."""


class Loss(NamedTuple):
    """This is how much less NDCG one point has than another, with its standard error."""

    mean: float
    error: float


def choose(
    groups: pl.DataFrame,
    valid: Mapping[str, Floats],
    crossing: Mapping[str, Floats],
    settings: ChoiceSettings,
    goals: Mapping[str, float],
    cap: float | None,
) -> Choice:
    """Choose the point that goes furthest towards the goals, and keeps enough of what matters.

    `groups` has the means of each trained or re-ranked group, with `cost` and `cost_error` for the
    re-ranked ones. `valid` has each group's NDCG per user, and `crossing` its share of crossing
    entries per large community. `goals` has the positive weight of each metric to choose by.
    """
    if settings.point is not None:
        return Choice(settings.point, "the settings name it")
    if not valid:
        return Choice(None, "there is no validation part to choose on")
    if len(groups) == 1:
        return Choice(groups["group"][0], "it is the only trained point")
    allowed = groups.filter(pl.col("max_exposure") <= (cap or 1) * (1 + _ROUNDING))
    rows = {row["group"]: row for row in allowed.iter_rows(named=True)}
    accuracy = _Accuracy(groups, valid, rows)
    best = accuracy.most_accurate()
    if groups["alpha"].count() + groups["rerank"].count() == 0:
        return Choice(best, "it is the most accurate")
    tolerance = (1 - settings.keep_ndcg) * accuracy.mean(best) if settings.keep_ndcg else np.inf
    values = {name: np.array([row[goal] for goal in goals]) for name, row in rows.items()}

    def raises_a_goal(name: str) -> bool:
        return any(values[name] - values[best] > _LEAST_GAIN * abs(values[best]))

    def lowers_none(figures: Mapping[str, Floats], name: str) -> bool:
        """Tell whether no figure is below the best point's, or that of the start of its curve."""
        floors = figures[best], figures[accuracy.starts[name]]
        return all(np.all(figures[name] >= floor - _ROUNDING * abs(floor)) for floor in floors)

    aim, kept = "the goal" if len(goals) == 1 else "the goals", f"{100 * settings.keep_ndcg:g}%"
    others = f"every option that does more for {aim}"
    # Each test goes with what is to be said if no point passes it.
    tests = {
        f"no other option does noticeably more for {aim}": raises_a_goal,
        "every option that does more for one goal does less for another": (
            lambda name: lowers_none(values, name)
        ),
        f"{others} shows some large community fewer items from outside it": (
            lambda name: "cross_community" not in goals or lowers_none(crossing, name)
        ),
        f"{others} shows under {settings.keep_coverage:.0%} as many different items": (
            lambda name: rows[name]["coverage"] >= settings.keep_coverage * rows[best]["coverage"]
        ),
        f"there is too little validation data to tell whether any option that does more for {aim} "
        f"keeps {kept} of the accuracy": lambda name: accuracy.loss(name, best).error <= tolerance,
        f"no option that does more for {aim} is known to keep {kept} of the accuracy": (
            lambda name: accuracy.loss(name, best).mean <= tolerance
        ),
    }
    left = list(rows)
    for failure, passes in tests.items():
        if not (left := list(filter(passes, left))):
            return Choice(best, f"it is the most accurate, and {failure}")

    gained = np.array([values[name] - values[best] for name in left]).clip(0)
    progress = gained / gained.max(axis=0).clip(1e-12) @ np.array(list(goals.values()))
    return Choice(
        left[progress.argmax()],
        f"it does the most for {aim} of all the options that are estimated to keep {kept} of the "
        "accuracy" + (", and it sets no goal back" if len(goals) > 1 else ""),
    )


class _Accuracy:
    """This compares the validation NDCG of the groups in `rows`, which the cap allows."""

    def __init__(
        self, groups: pl.DataFrame, valid: Mapping[str, Floats], rows: Mapping[str, dict[str, Any]]
    ) -> None:
        self.rows = rows
        self.ndcg: dict[str, Floats] = {}
        self.starts: dict[str, str] = {}
        """Each group has here the first allowed one of its curve."""
        for curve in curves(groups).values():
            # A plain point may start two curves, and must have one estimate in both.
            estimates = _estimated_ndcg(curve, {**valid, **self.ndcg})
            self.ndcg.update(zip(curve["group"], estimates, strict=True))
            if names := [name for name in curve["group"] if name in rows]:
                self.starts |= dict.fromkeys(names, names[0])

    def mean(self, name: str) -> float:
        return float(self.ndcg[name].mean())

    def loss(self, name: str, against: str) -> Loss:
        losses = self.ndcg[against] - self.ndcg[name]
        cost_error = self.rows[name]["cost_error"] or 0
        if np.isinf(cost_error):
            return Loss(losses.mean(), np.inf)
        return Loss(losses.mean(), np.hypot(standard_error(losses), cost_error * self.mean(name)))

    def most_accurate(self) -> str:
        """Name the best plain group, unless another trained one clearly beats it."""
        plain = max(dict.fromkeys(self.starts.values()), key=self.mean)
        trained = (name for name, row in self.rows.items() if not row["rerank"])
        top = max(trained, key=self.mean, default=plain)
        loss = self.loss(top, plain)
        return top if loss.mean < -2 * loss.error else plain


def _estimated_ndcg(curve: pl.DataFrame, valid: Mapping[str, Floats]) -> Floats:
    """Return each user's NDCG along a curve (points × users), with less noise than as measured."""
    if curve["rerank"].count():
        return np.outer(1 - curve["cost"].fill_null(0).to_numpy(), valid[curve["group"][0]])
    measured = np.array([valid[name] for name in curve["group"]])
    return _smoothed(curve["lambda1"].to_numpy(), measured)


def _smoothed(x: Floats, values: Floats) -> Floats:
    """Fit each user's values along a curve (points × users) by a polynomial in x.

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
