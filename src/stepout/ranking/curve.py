"""Placing a re-ranker's points along its curve, so that one just uses the budget of NDCG."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stepout.arrays import Floats
from stepout.progress import progress
from stepout.ranking.rerank import Reranked, Reranker

_PROBES = (0.5, 1.2, 3.6, 16.0)
# The point that uses the budget costs this share of it, give or take the slack.
_AIM, _AIM_SLACK, _AIM_TRIES = 0.93, 0.03, 5
_SLACK = 0.1


class Cost(NamedTuple):
    share: float
    """This share of the plain lists' NDCG is given up."""
    error: float
    """Its standard error is infinite where validation has too few hits to tell."""


class CurvePoint(NamedTuple):
    reranked: Reranked
    cost: Cost


def curve(
    reranker: Reranker,
    estimate: Callable[[Reranked], Cost],
    count: int,
    budget: float,
    max_cost: float,
) -> list[CurvePoint]:
    """Return `count` points by rising strength, most of them at even steps of cost within `budget`.

    The rest lead on to `max_cost`, or to where the lists stop changing. Both are shares of the
    NDCG of the plain lists under the cap, which are the first point if the cap has changed them.
    """
    start = CurvePoint(reranker.start, estimate(reranker.start))
    found, size = [start], (start.reranked.picks >= 0).sum()

    def spent(point: CurvePoint) -> float:
        return 1 - (1 - point.cost.share) / (1 - start.cost.share)

    def try_at(strength: float) -> None:
        point = reranker.rerank(strength)
        if (point.picks >= 0).sum() >= size:  # every point must add as many edges
            found.append(CurvePoint(point, estimate(point)))
            found.sort(key=lambda point: point.reranked.strength)

    def rising() -> tuple[Floats, Floats]:
        """Return the strengths so far, and their costs, made to rise strictly."""
        strengths = np.array([point.reranked.strength for point in found])
        return strengths, np.maximum.accumulate([spent(p) for p in found]) + 1e-5 * strengths

    def near(target: float, slack: float, tries: int) -> CurvePoint:
        for _ in range(tries):
            strengths, costs = rising()
            if np.abs(costs - target).min() <= slack * target:
                break
            # The cost grows about as the square of the strength.
            try_at(float(np.interp(target**0.5, costs**0.5, strengths)))
        return found[int(np.abs(rising()[1] - target).argmin())]

    changed = not np.array_equal(np.sort(start.reranked.picks), np.sort(reranker.plain))
    points, count = [start] * changed, count - changed
    with progress("re-ranking", count + 1, "step") as bar:
        for strength in _PROBES:
            try_at(strength)
            if rising()[1][-1] >= max_cost:
                break
        bar.update()
        end = min(max_cost, rising()[1][-1])
        aim = min(_AIM * budget, end) or end
        for target in sorted(_targets(count, aim, end), key=lambda target: abs(target - aim)):
            exact = np.isclose(target, aim)
            points.append(near(aim, _AIM_SLACK, _AIM_TRIES) if exact else near(target, _SLACK, 1))
            bar.update()
    return sorted(points, key=lambda point: point.reranked.strength)


def _targets(count: int, aim: float, end: float) -> list[float]:
    """Return costs at even steps up to `aim`, and for the last few, at even ratios up to `end`."""
    beyond = 3 * count // 8 if end > 1.5 * aim else 0
    within = np.linspace(0, aim, count - beyond + 1)[1:]
    return [*within, *(np.geomspace(aim, end, beyond + 1)[1:] if beyond else ())]
