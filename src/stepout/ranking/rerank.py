"""Re-ranking: a whole front from one model's candidates."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stepout.arrays import Ints, Sparse
from stepout.data.network import column_sizes
from stepout.graph.base import BaseGraph
from stepout.progress import progress
from stepout.ranking.candidates import Candidates
from stepout.ranking.cap import best_at, ration
from stepout.ranking.gains import Gain
from stepout.ranking.lists import Lists

_ROUNDS = 4
_FIRST_STRENGTH, _STRENGTH_STEP, _MOST_STEPS = 0.05, 3, 9
# A step that adds less than this share to the gain so far ends the front.
_LEVEL = 0.1
_TRIES_PER_POINT = 2
_CLOSE_ENOUGH = 0.2


@dataclass(frozen=True)
class Reranked:
    strength: float
    """μ."""
    lists: Lists
    value: float
    """Of the metric that is pursued."""
    cost: float
    """The share of the plain lists' relevance that is given up."""
    rule: Callable[[Candidates], Lists]
    """Ranks other candidates of the same users, with the same gains and prices."""


@dataclass(frozen=True)
class Reranker:
    candidates: Candidates
    base: BaseGraph
    gain: Callable[[BaseGraph, Sparse], Gain]
    n: int
    cap: float | None
    """The largest share of users who may be shown one item. None is that of the plain lists."""

    @cached_property
    def plain(self) -> Ints:
        starts = self.candidates.pairs.indptr
        picks = starts[:-1, None] + np.arange(self.n)
        return np.where(picks < starts[1:, None], picks, -1)

    @cached_property
    def most(self) -> int:
        """The cap, in users."""
        if self.cap is None:
            return int(column_sizes(self._shown(self.plain)).max())
        return math.floor(self.cap * len(self.plain) + 1e-9)

    @cached_property
    def start(self) -> Reranked:
        """The plain lists, under the cap."""
        return self.at(0)

    @cached_property
    def _plain_gain(self) -> Gain:
        return self.gain(self.base, self._shown(self.plain))

    def at(self, strength: float) -> Reranked:
        """Rank by relevance + μ·gain, both scaled to mean 1 over the current lists.

        New lists change the graph, and so the gain, which is why this is done in rounds.
        """
        candidates, picks, gain = self.candidates, self.plain, self._plain_gain
        rounds = _ROUNDS if strength else 1
        with progress(f"lists at strength {strength:.2g}", rounds, "round") as bar:
            for _ in range(rounds):
                held, used, gains = picks[picks >= 0], gain, gain.of(candidates.pairs)
                scales = (
                    np.float32(1 / candidates.relevance[held].mean()),
                    np.float32(strength / (gains[held].mean() or gains.mean() or 1)),
                )
                utility = scales[1] * gains
                utility += scales[0] * candidates.relevance
                picks, prices = ration(candidates.pairs, utility, self.n, self.most)
                gain = self.gain(self.base, self._shown(picks))
                bar.update()
                if abs(gain.value - used.value) <= 2e-3 * used.value:
                    break

        def rule(others: Candidates) -> Lists:
            worth = scales[0] * others.relevance + scales[1] * used.of(others.pairs)
            return others.lists(best_at(others.pairs, worth, prices, self.n)[0])

        kept, whole = (
            candidates.relevance[p[p >= 0]].sum(dtype=float) for p in (picks, self.plain)
        )
        return Reranked(strength, candidates.lists(picks), gain.value, 1 - kept / whole, rule)

    def front(self, count: int, max_cost: float) -> list[Reranked]:
        """Points at even steps of the metric, up to where it costs too much or levels off."""
        with progress("re-ranking", _MOST_STEPS + count, "step") as bar:
            found = self._to_the_end(max_cost, bar.update)
            bar.total = bar.n + count
            start, end = self.start, max(found, key=lambda point: point.value)
            # The first point is the plain model's own, unless the cap has changed its lists.
            skipped = int(start.cost <= 0)
            targets = np.linspace(start.value, end.value, count + skipped)
            slack = _CLOSE_ENOUGH * (end.value - start.value) / count
            points = []
            for target in targets[skipped:]:
                points.append(self._near(lambda point: point.value, target, slack, found))
                bar.update()
        return sorted(points, key=lambda point: point.value)

    def _to_the_end(self, max_cost: float, tick: Callable[[], object]) -> list[Reranked]:
        found = [self.start]
        limit, size = self.start.cost + max_cost, len(self.start.lists.items)
        for step in range(_MOST_STEPS):
            last, point = found[-1], self.at(_FIRST_STRENGTH * _STRENGTH_STEP**step)
            tick()
            if len(point.lists.items) < size:  # every point must have the same budget of edges
                break
            found.append(point)
            if point.cost > limit:
                end = self._near(lambda point: point.cost, limit, max_cost / 10, found)
                return [point for point in found if point.strength <= end.strength]
            if point.value - last.value < _LEVEL * (last.value - self.start.value):
                break
        return found

    def _near(
        self,
        measure: Callable[[Reranked], float],
        target: float,
        slack: float,
        found: list[Reranked],
    ) -> Reranked:
        """The point nearest the target, after a few more tries, which are added to `found`."""

        def nearest() -> Reranked:
            return min(found, key=lambda point: abs(measure(point) - target))

        for _ in range(_TRIES_PER_POINT):
            if abs(measure(nearest()) - target) <= slack:
                break
            found.sort(key=lambda point: point.strength)
            reached = np.maximum.accumulate([measure(point) for point in found])
            root = np.interp(target, reached, [point.strength**0.5 for point in found])
            point = self.at(float(root**2))
            if len(point.lists.items) == len(self.start.lists.items):
                found.append(point)
        return nearest()

    def _shown(self, picks: Ints) -> Sparse:
        return self.candidates.lists(picks).matrix(self.candidates.pairs.shape)
