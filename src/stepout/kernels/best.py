"""Each user's best items. Scores are compared while in registers, and few are ever stored."""

import numpy as np
from numba import njit, prange

from stepout.arrays import Floats, Ints, Sparse
from stepout.kernels.caching import CACHE
from stepout.kernels.lanes import LANES, any_above, load, store
from stepout.kernels.layout import empty
from stepout.kernels.tall import TILE, tile

_USERS_A_TASK = 256
# A stretch of the catalogue with this many numbers stays in a core's cache for a task's users.
_CACHED = 8192


@njit(cache=CACHE)
def _replace_worst(
    places: Ints, scores: Floats, user: int, size: int, place: int, score: float
) -> None:
    """In a row's heap, whose root is its worst entry: the lowest score, and of equals the last."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            left, right = scores[user, child], scores[user, child + 1]
            later = places[user, child + 1] > places[user, child]
            child += (right < left) | ((right == left) & later)
        found = scores[user, child]
        if found > score or (found == score and places[user, child] < place):
            break
        places[user, at], scores[user, at], at = places[user, child], found, child
    places[user, at], scores[user, at] = place, score


@njit(inline="always")
def _has(indices: Ints, low: int, stop: int, item: int) -> bool:
    high = stop
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if indices[middle] < item else (low, middle)
    return bool(low < stop and indices[low] == item)


@njit(parallel=True, cache=CACHE)
def _best(
    users: Floats,
    panels: Floats,
    labels: Ints,
    indptr: Ints,
    barred: Ints,
    best: Ints,
    scores: Floats,
) -> None:
    width, n, count = users.shape[1], best.shape[1], len(indptr) - 1
    n_panels, stretch = len(panels) // width, max(_CACHED // (LANES * width), 1)
    for task in prange(-(-count // _USERS_A_TASK)):
        first, stop = task * _USERS_A_TASK, min((task + 1) * _USERS_A_TASK, count)
        found = np.empty((TILE, LANES), np.float32)
        for start in range(0, n_panels, stretch):
            for u in range(first, stop, TILE):
                for panel in range(start, min(start + stretch, n_panels)):
                    a, b, c, d = tile(users, u, panels, panel * width, 0)
                    if not (
                        any_above(a, scores[u, 0])
                        | any_above(b, scores[u + 1, 0])
                        | any_above(c, scores[u + 2, 0])
                        | any_above(d, scores[u + 3, 0])
                    ):
                        continue
                    store(found, 0, 0, a)
                    store(found, 1, 0, b)
                    store(found, 2, 0, c)
                    store(found, 3, 0, d)
                    for row in range(TILE):
                        user = u + row
                        if not any_above(load(found, row, 0), scores[user, 0]):
                            continue
                        for lane in range(min(LANES, len(labels) - panel * LANES)):
                            place = panel * LANES + lane
                            if found[row, lane] > scores[user, 0] and not _has(
                                barred, indptr[user], indptr[user + 1], labels[place]
                            ):
                                _replace_worst(best, scores, user, n, place, found[row, lane])
        for user in range(first, stop):
            for end in range(n - 1, 0, -1):  # a heap sort
                place, score = best[user, end], scores[user, end]
                best[user, end], scores[user, end] = best[user, 0], scores[user, 0]
                _replace_worst(best, scores, user, end, place, score)


def best_items(
    users: Floats, items: Floats, labels: Ints, barred: Sparse, n: int
) -> tuple[Ints, Floats]:
    """The places and scores of each user's n best items, best first, padded with -1 and -inf.

    A user's row of `barred` lists the labels that they may not get. Of equal scores the earlier
    item wins.
    """
    count, width = users.shape
    users, items = _padded(users, TILE), _padded(items, LANES)
    # Row k of a panel holds the k-th number of LANES items.
    panels = empty(len(items) // LANES * width, LANES)
    panels.reshape(-1, width, LANES)[:] = items.reshape(-1, LANES, width).swapaxes(1, 2)
    best = np.full((len(users), n), -1, np.int32)
    scores = np.full((len(users), n), -np.inf, np.float32)
    scores[count:] = np.inf  # no item gets past these rows, which are no users
    barred = barred.sorted_indices()
    _best(users, panels, labels, barred.indptr, barred.indices, best, scores)
    return best[:count], scores[:count]


def _padded(rows: Floats, multiple: int) -> Floats:
    return np.pad(np.ascontiguousarray(rows, np.float32), ((0, -len(rows) % multiple), (0, 0)))
