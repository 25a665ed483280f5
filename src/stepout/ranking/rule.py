"""What a re-ranker has learned, with which it ranks any user's candidates without the others."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stepout.arrays import Floats, Ints
from stepout.kernels.paging import ANCHORED
from stepout.ranking.candidates import Candidates
from stepout.ranking.cap import best_at_prices
from stepout.ranking.goals import Goal


@dataclass(frozen=True)
class Rule:
    weights: Mapping[Goal, float]
    """A unit of each goal's gain is worth so much relevance."""
    terms: Mapping[Goal, Floats]
    """Each goal has a row of numbers for each user, and then each item."""
    bonuses: Floats
    """Each user's community adds so much to a candidate that crosses."""
    anchors: Ints
    """Each item stays in this user's list whatever else they could get, or has -1."""
    prices: Floats
    """These hold each item to the cap in the free places."""
    keep_prices: Floats
    """These do so in the kept places, and are 0 unless the kept items alone would break the cap."""

    def picks(self, candidates: Candidates, n: int, keep: int) -> Ints:
        """Return each user's best `keep` candidates, and the rest of n by utility, as positions."""
        pairs = candidates.pairs
        kept = best_at_prices(pairs, candidates.relevance, self.keep_prices, keep).positions
        worth = self.worth(candidates, kept)
        return np.hstack([kept, best_at_prices(pairs, worth, self.prices, n - keep).positions])

    def worth(self, candidates: Candidates, kept: Ints) -> Floats:
        """Return what each candidate is worth in a free place, before its price."""
        anchored = candidates.anchored(self.anchors)
        worth = utility(candidates, self.weights, self.terms, kept, anchored)
        worth += candidates.crossing * candidates.of_users(self.bonuses)
        return worth


def utility(
    candidates: Candidates,
    weights: Mapping[Goal, float],
    terms: Mapping[Goal, Floats],
    kept: Ints,
    anchored: Ints,
) -> Floats:
    """Return relevance + Σ weight·gain for each candidate.

    Those at the `kept` positions get -∞, and those at the `anchored` ones more than any other.
    """
    shared = {goal: terms[goal] for goal in weights if goal.gains_by_dot_product}
    total = candidates.relevance.copy()
    if shared:
        total += candidates.dots(side_by_side(shared, weights, candidates.pairs.shape[1]))
    for goal, weight in weights.items():
        if goal not in shared:
            total += weight * goal.gain(terms[goal], candidates)
    total[anchored] = ANCHORED
    total[kept[kept >= 0]] = -np.inf
    return total


def side_by_side(terms: Mapping[Goal, Floats], weights: Mapping[Goal, float], items: int) -> Floats:
    """Join the goals' terms into rows whose dot product is the weighted sum of their own ones."""
    columns = [np.vstack([weights[goal] * x[:-items], x[-items:]]) for goal, x in terms.items()]
    return np.hstack(columns, dtype=np.float32)
