"""Re-ranking everyone's candidates towards some goals, under the exposure cap."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import column_sizes
from stepout.errors import SettingsError
from stepout.graph.base import BaseGraph
from stepout.graph.uptake import Uptake
from stepout.progress import progress
from stepout.ranking.candidates import Candidates
from stepout.ranking.cap import best_under_cap
from stepout.ranking.crossing import (
    crossing_by_community,
    large_communities,
    least_bonus,
    swap_costs,
)
from stepout.ranking.goals import GOALS, Goal
from stepout.ranking.rule import Rule, utility

_ROUNDS, _SETTLING_ROUNDS = 3, 100
# A community's bonus is at most this many times what crossing is worth to everyone.
_MOST_BONUS = 2.0
# The cap then takes a few crossing picks away again, so the bonus aims a little higher.
_FLOOR_MARGIN = 1.05


class Reranked(NamedTuple):
    strength: float
    """This is μ, which multiplies all the goals' weights."""
    picks: Ints
    """Each user has a row of n positions among the candidates, or -1."""
    rule: Rule


@dataclass(frozen=True)
class Reranker:
    candidates: Candidates
    """Every user has a row."""
    base: BaseGraph
    goals: Mapping[Goal, float]
    """Each goal that is pursued has a positive weight."""
    n: int
    keep: int
    """So many of each user's best candidates stay. The rest of the n places are free."""
    cap: float | None
    """At most this share of users may be shown one item. None stands for the plain lists' share."""

    @cached_property
    def plain(self) -> Ints:
        """Return the picks of the lists that go by the scores alone."""
        return self.candidates.first(self.n)

    @cached_property
    def max_users(self) -> int:
        """Return the cap as a number of users."""
        if self.cap is None:
            return int(column_sizes(self.shown(self.plain)).max())
        return math.floor(self.cap * len(self.plain) + 1e-9)

    @cached_property
    def start(self) -> Reranked:
        """Return the plain lists, under the cap."""
        bonuses = np.zeros(len(self.plain), np.float32)
        anchors = np.full(self.candidates.pairs.shape[1], -1, np.int32)
        picks, prices = self._fill(utility(self.candidates, {}, {}, self._kept[0], np.arange(0)))
        return Reranked(0.0, picks, Rule({}, {}, bonuses, anchors, prices, self._kept[1]))

    @cached_property
    def start_terms(self) -> dict[Goal, Floats]:
        """Return each goal's terms for the lists of `start`."""
        return self._terms(self.start.picks)

    @cached_property
    def scales(self) -> dict[Goal, float]:
        """Return for each goal 1 over what it gains in a free place when nothing else counts.

        That puts every goal's gain on the same footing, whatever its units and the data.
        """
        kept, scales = self._kept[0], {}
        for goal, terms in self.start_terms.items():
            gains = goal.gain(terms, self.candidates).astype(np.float32, copy=False)
            worth = gains / (gains.max(initial=0) or np.float32(1))
            worth[kept[kept >= 0]] = -np.inf
            best = self._fill(worth)[0][:, self.keep :]
            attainable = float(gains[best[best >= 0]].sum(dtype=float))
            scales[goal] = float((best >= 0).sum()) / attainable if attainable > 0 else 0.0
        return scales

    def rerank(self, strength: float) -> Reranked:
        """Fill the free places by relevance + μ·Σ weight·scale·gain + bonus − price.

        New lists change the graph, and so the gains, which is why this is done in rounds. The
        goals' terms are averaged over the rounds, or the lists would swing to and fro.
        """
        if strength == 0:
            return self.start
        candidates, (kept, keep_prices) = self.candidates, self._kept
        weights = {
            goal: float(strength * weight / sum(self.goals.values()) * self.scales[goal])
            for goal, weight in self.goals.items()
        }
        most_bonus = _MOST_BONUS * weights.get(GOALS["cross_community"], 0)
        picks, terms, prices = self.start.picks, self.start_terms, self.start.rule.prices
        with progress(f"lists at strength {strength:.2g}", _ROUNDS, "round") as bar:
            for done in range(_ROUNDS):
                if done:
                    new = self._terms(picks)
                    terms = {goal: (done * terms[goal] + new[goal]) / (done + 1) for goal in terms}
                worth = utility(candidates, weights, terms, kept, self._anchored)
                bonuses = self._bonuses(worth, prices, most_bonus)
                worth += candidates.crossing * candidates.of_users(bonuses)
                picks, prices = self._fill(worth)
                bar.update()
        rule = Rule(weights, terms, bonuses, self._anchors, prices, keep_prices)
        return Reranked(strength, picks, rule)

    def settled(self, point: Reranked) -> Reranked:
        """Return the same lists, with prices that come nearer to holding the cap by themselves.

        The lists' last excess is removed outright, which cannot be done for a single request.
        """
        worth, places = point.rule.worth(self.candidates, self._kept[0]), self.n - self.keep
        pairs, capacity = self.candidates.pairs, self._capacity
        prices = best_under_cap(pairs, worth, places, capacity, _SETTLING_ROUNDS)[1]
        return point._replace(rule=replace(point.rule, prices=prices))

    def emptied(self, point: Reranked) -> Ints:
        """Count for each user the places that the cap leaves empty."""
        return np.asarray((self.plain >= 0).sum(axis=1) - (point.picks >= 0).sum(axis=1))

    def shown(self, picks: Ints) -> Sparse:
        """Return the lists of these picks as a users × items matrix."""
        return self.candidates.lists(picks).matrix(self.candidates.pairs.shape)

    @cached_property
    def _kept(self) -> tuple[Ints, Floats]:
        """Return each user's best candidates, and the prices at which they alone obey the cap."""
        pairs = self.candidates.pairs
        capacity = np.full(pairs.shape[1], self.max_users)
        return best_under_cap(pairs, self.candidates.relevance, self.keep, capacity)

    @cached_property
    def _capacity(self) -> Ints:
        """Return how many more users each item may go to, once the kept places are filled."""
        return self.max_users - column_sizes(self.shown(self._kept[0]))

    @cached_property
    def _anchors(self) -> Ints:
        """Return for each item that the start shows only in free places who ranks it best.

        It stays in that user's list, so that the other goals cannot lower the coverage.
        """
        anchors = self.start.rule.anchors.copy()
        if GOALS["coverage"] in self.goals:
            free = self.start.picks[:, self.keep :]
            users, positions = np.nonzero(free >= 0)[0], free[free >= 0]
            order = np.argsort(self.candidates.ranks[positions], kind="stable")
            items, best = np.unique(
                self.candidates.pairs.indices[positions[order]], return_index=True
            )
            anchors[items] = users[order[best]]
            anchors[self._capacity < self.max_users] = -1
        return anchors

    @cached_property
    def _anchored(self) -> Ints:
        return self.candidates.anchored(self._anchors)

    def _fill(self, worth: Floats) -> tuple[Ints, Floats]:
        """Return whole lists, whose free places go by `worth`, and the prices."""
        places = self.n - self.keep
        free, prices = best_under_cap(self.candidates.pairs, worth, places, self._capacity)
        return np.hstack([self._kept[0], free]), prices

    def _terms(self, picks: Ints) -> dict[Goal, Floats]:
        uptake = Uptake(self.base, self.shown(picks))
        found = {goal: np.asarray(goal.terms(uptake), np.float32) for goal in self.goals}
        for goal, terms in found.items():
            if terms.shape[:-1] != (sum(uptake.shown.shape),) or not np.isfinite(terms).all():
                raise SettingsError(
                    f"{type(goal).__name__}.terms must return a matrix of finite numbers, "
                    "with a row for each user and then each item."
                )
        return found

    @cached_property
    def _floors(self) -> list[tuple[Ints, int]]:
        """Return each large community's users, and how many of their free places should cross.

        Their lists should cross as often as their history does, and as their plain lists do.
        """
        history = crossing_by_community(self.base, self.base.train)
        plain = crossing_by_community(self.base, self.shown(self.plain))
        shares, floors = _FLOOR_MARGIN * np.maximum(history, plain), []
        for users, share in zip(large_communities(self.base), shares, strict=True):
            kept = self._kept[0][users]
            wanted = math.ceil(share * (self.plain[users] >= 0).sum())
            floors.append((users, wanted - int(self.candidates.crossing[kept[kept >= 0]].sum())))
        return floors

    def _bonuses(self, worth: Floats, prices: Floats, limit: float) -> Floats:
        """Return for each user the least bonus, up to `limit`, that lifts their community."""
        bonuses = np.zeros(len(self.plain), np.float32)
        if limit > 0:
            costs = swap_costs(self.candidates, worth, prices, self.n - self.keep)
            for users, wanted in self._floors:
                bonuses[users] = min(least_bonus(costs[users], wanted), limit)
        return bonuses
