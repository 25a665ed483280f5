"""Picking each user's best candidates when items have prices."""

import numpy as np
from numba import njit, prange

from stepout.arrays import Floats, Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.selection import insert
from stepout.kernels.walks import largest

DECAY = 0.5
"""The chance of a hit falls about as this power of the rank, whatever the scale of the scores."""
SPAN = 10
"""The slope of a user's scores is measured over this ratio of ranks."""
_LARGEST = np.finfo(np.float32).max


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
    for picked in flat:
        if picked >= 0:
            counts[picked] += 1
    # The flags are small enough to stay in the cache.
    crowded, ends, total = np.zeros(len(capacity), np.bool_), np.empty(len(capacity), np.int64), 0
    for item in range(len(capacity)):
        crowded[item], ends[item] = counts[item] > capacity[item], total
        total += counts[item] * crowded[item]
    places, losses = np.empty(total, np.int64), np.empty(total, np.float32)
    for place, picked in enumerate(flat):
        if picked >= 0 and crowded[picked]:
            # A pick whose user has no other candidate has an infinite margin, and may still lose.
            places[ends[picked]], losses[ends[picked]] = place, -min(gaps[place], _LARGEST)
            ends[picked] += 1

    losers, count = np.empty(total, np.int64), 0
    highest = np.zeros(len(capacity), np.float32)
    for item in range(len(capacity)):
        if crowded[item]:
            start, excess = ends[item] - counts[item], counts[item] - capacity[item]
            for k in largest(losses[start : ends[item]], excess, np.float32(-np.inf)):
                losers[count], highest[item] = places[start + k], gaps[places[start + k]]
                count += 1
    return losers[:count], highest
