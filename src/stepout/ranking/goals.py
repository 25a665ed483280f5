"""What a re-ranker pursues: a metric of the lists, and what each candidate would add to it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from stepout.arrays import Floats, Ints
from stepout.data.network import column_sizes
from stepout.errors import SettingsError
from stepout.graph.base import BaseGraph
from stepout.graph.reach import linear_response, steady_state
from stepout.graph.uptake import ROUGHLY, Uptake
from stepout.ranking.candidates import Candidates, Extras
from stepout.ranking.crossing import large_communities

_OUTSIDE_POOL = 2000
HUBS_PER_OUTSIDE_ITEM = 3


class Goal(ABC):
    """Subclass this, and name the class in the setting `rerank`, to pursue a metric of your own.

    Define `value` and `terms`. The class's name is that of its column in front.csv, and of its
    weight in `rerank.goals`.
    """

    needs_communities = True
    """Serving saves the time of finding the communities if no goal needs them."""

    def value(self, uptake: Uptake) -> float:
        """Return the metric of these lists, of which more is better.

        A built-in goal whose metric front.csv holds anyway leaves this out.
        """
        raise SettingsError(f"The goal {type(self).__name__} needs a method `value`.")

    @abstractmethod
    def terms(self, uptake: Uptake) -> Floats:
        """Return all that `gain` needs of the lists: a row for each user, and then each item."""

    def gain(self, terms: Floats, candidates: Candidates) -> Floats:
        """Return what each candidate would add to the metric: 0 or more, on any scale.

        By default, it is the dot product of the user's terms and the item's.
        """
        return candidates.dots(terms)

    @property
    def gains_by_dot_product(self) -> bool:
        """Tell whether `gain` is the default one, so that several goals can share one product."""
        return type(self).gain is Goal.gain

    def extras(self, base: BaseGraph, count: int) -> Sequence[Extras]:
        """Offer each user up to `count` items that serve the goal, beside their own best."""
        return ()


class Lambda1(Goal):
    """Raise λ₁. The gain z[a]·z[i] is half its derivative."""

    needs_communities = False

    def terms(self, uptake: Uptake) -> Floats:
        return uptake.leading.vector[:, None]

    def extras(self, base: BaseGraph, count: int) -> Sequence[Extras]:
        """Offer everyone the hubs, which are the items of highest z."""
        n_users = base.train.shape[0]
        return [Extras(np.arange(n_users), _largest(base.z[n_users:], count), count)]


class Reach(Lambda1):
    """Raise `reach`. The gain q[a]·p[i] + p[a]·q[i] is in proportion to its derivative.

    p is each node's chance of holding the news, and q its response to pressure on the users. Both
    have unit length, so that they tend to z at the threshold, where nobody holds the news.
    """

    def terms(self, uptake: Uptake) -> Floats:
        graph, tau, n_users = uptake.operator, uptake.base.tau, uptake.shown.shape[0]
        p = steady_state(graph, tau, uptake.leading.value, ROUGHLY)
        if not p.any():
            return super().terms(uptake).repeat(2, axis=1)
        q = linear_response(graph, tau, p, (np.arange(len(p)) < n_users).astype(float), ROUGHLY)
        terms = np.column_stack([q / np.linalg.norm(q), p / np.linalg.norm(p)])
        return np.vstack([terms[:n_users], terms[n_users:, ::-1]])


class CrossCommunity(Goal):
    """Raise `cross_community`. The gain is 1 for an item from outside the user's community."""

    def terms(self, uptake: Uptake) -> Floats:
        return np.empty((sum(uptake.shown.shape), 0))

    def gain(self, terms: Floats, candidates: Candidates) -> Floats:
        return candidates.crossing.astype(np.float32)

    def extras(self, base: BaseGraph, count: int) -> Sequence[Extras]:
        """Offer each large community the outside items that have the most users.

        A user's best items may hold none, and scoring every outside item would double the time.
        """
        sizes, labels = column_sizes(base.train), base.communities[base.train.shape[0] :]
        offers = []
        for users in large_communities(base):
            outside = np.flatnonzero((labels != base.communities[users[0]]) & (labels >= 0))
            pool = outside[_largest(sizes[outside], _OUTSIDE_POOL)]
            offers.append(Extras(users, pool, count // HUBS_PER_OUTSIDE_ITEM))
        return offers


class Coverage(Goal):
    """Raise `coverage`. The gain 1 / (1 + the users who are shown the item) favours new items."""

    needs_communities = False

    def terms(self, uptake: Uptake) -> Floats:
        rarity = 1 / (1 + column_sizes(uptake.shown))
        return np.concatenate([np.ones(uptake.shown.shape[0]), rarity])[:, None]


GOALS: dict[str, Goal] = {
    "lambda1": Lambda1(),
    "reach": Reach(),
    "cross_community": CrossCommunity(),
    "coverage": Coverage(),
}
"""The built-in goals go by the names of their metrics. Each has a weight in conf/rerank/."""


def extras_for(goals: Iterable[Goal], base: BaseGraph, count: int) -> list[Extras]:
    """Return the further candidates that these goals offer. An inherited offer is made once."""
    distinct = {type(goal).extras: goal for goal in goals}
    return [offer for goal in distinct.values() for offer in goal.extras(base, count)]


def _largest(values: Floats | Ints, count: int) -> Ints:
    return np.argsort(-values, kind="stable")[:count]
