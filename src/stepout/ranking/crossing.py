"""How often each large community's users cross, and the bonus that lifts it to a floor."""

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import entry_rows, row_sizes
from stepout.graph.base import BaseGraph
from stepout.ranking.candidates import Candidates
from stepout.ranking.cap import best_at_prices

_MOST_COMMUNITIES = 8
_LEAST_USERS, _LEAST_SHARE = 10, 0.02
_NUDGE = 1e-4


def large_communities(base: BaseGraph) -> list[Ints]:
    """Return the users of each large community, largest first."""
    labels = base.communities[: base.train.shape[0]]
    sizes = np.bincount(labels[labels >= 0])
    largest = np.argsort(-sizes, kind="stable")[:_MOST_COMMUNITIES]
    least = max(_LEAST_USERS, _LEAST_SHARE * len(labels))
    return [np.flatnonzero(labels == label) for label in largest if sizes[label] >= least]


def crossing_by_community(base: BaseGraph, pairs: Sparse) -> Floats:
    """Return the share of each large community's pairs that cross."""
    crossing = np.bincount(entry_rows(pairs), base.crossing(pairs), pairs.shape[0])
    sizes = row_sizes(pairs)
    return np.array(
        [crossing[users].sum() / max(sizes[users].sum(), 1) for users in large_communities(base)]
    )


def swap_costs(candidates: Candidates, utility: Floats, prices: Floats, places: int) -> Floats:
    """Return what each user gives up for their first, second, … crossing pick: users × places.

    The j-th best crossing candidate takes the place of the j-th worst pick that does not cross.
    So a bonus b on crossing gives a user as many crossing picks as they have costs below b.
    """

    def best(side: Floats) -> Floats:
        positions, items, _ = best_at_prices(candidates.pairs, side, prices, places)
        return np.where(positions >= 0, utility[positions] - prices[items], -np.inf)

    outside = best(np.where(candidates.crossing, utility, -np.inf))
    inside = best(np.where(candidates.crossing, -np.inf, utility))[:, ::-1]
    costs = np.full(outside.shape, np.inf, np.float32)
    return np.subtract(inside, outside, out=costs, where=np.isfinite(outside))


def least_bonus(costs: Floats, wanted: int) -> float:
    """Return the bonus that makes `wanted` of these swaps worth their cost, or all that can be."""
    possible = costs[costs < np.inf]
    wanted = min(wanted, len(possible))
    if wanted <= 0:
        return 0.0
    return max(0.0, float(np.partition(possible, wanted - 1)[wanted - 1]) + _NUDGE)
