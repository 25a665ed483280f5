"""Picking each user's best candidates when items have prices."""

import numpy as np
from numba import njit, prange

from stepout.arrays import Floats, Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.selection import insert


@njit(parallel=True, cache=CACHE)
def pick(
    indptr: Ints,
    items: Ints,
    utility: Floats,
    prices: Floats,
    users: Ints,
    picks: Ints,
    shown: Ints,
    margins: Floats,
) -> None:
    """Fill these users' rows with their best candidates' positions and items, or with -1.

    A candidate is worth its utility less its item's price. A pick's margin is how much more it is
    worth than the user's best candidate that was not picked. Of equals the earlier wins.
    """
    n, tasks = picks.shape[1], min(len(users), 64)
    for task in prange(tasks):
        best, worth = np.empty(n + 1, np.int64), np.empty(n + 1, np.float32)
        for user in users[len(users) * task // tasks : len(users) * (task + 1) // tasks]:
            best.fill(-1)
            worth.fill(-np.inf)
            for k in range(indptr[user], indptr[user + 1]):
                value = utility[k] - prices[items[k]]
                if value > worth[n]:
                    insert(best, worth, k, value)
            for slot in range(n):
                picks[user, slot], margins[user, slot] = best[slot], worth[slot] - worth[n]
                shown[user, slot] = items[best[slot]] if best[slot] >= 0 else -1


@njit(cache=CACHE)
def over_capacity(items: Ints, margins: Floats, capacity: Ints) -> tuple[Ints, Floats]:
    """Find the picks beyond each item's capacity, which are those of least margin.

    Returns them, as places in the flattened picks, and each item's largest margin among them.
    """
    flat, gaps = items.ravel(), margins.ravel()
    counts = np.zeros(len(capacity), np.int64)
    for item in flat:
        if item >= 0:
            counts[item] += 1
    sizes = np.where(counts > capacity, counts, 0)
    ends = np.cumsum(sizes)
    places, filled = np.empty(ends[-1], np.int64), ends - sizes
    crowded = sizes > 0  # small enough to stay in the cache
    for place, item in enumerate(flat):
        if item >= 0 and crowded[item]:
            places[filled[item]] = place
            filled[item] += 1

    losers, count = np.empty(len(places), np.int64), 0
    highest = np.zeros(len(capacity), np.float32)
    for item in np.flatnonzero(sizes):
        own, excess = places[ends[item] - sizes[item] : ends[item]], sizes[item] - capacity[item]
        highest[item] = np.partition(gaps[own], excess - 1)[excess - 1]
        ties = excess - (gaps[own] < highest[item]).sum()
        for place in own:
            tied = gaps[place] == highest[item] and ties > 0
            if tied or gaps[place] < highest[item]:
                losers[count], count, ties = place, count + 1, ties - tied
    return losers[:count], highest
