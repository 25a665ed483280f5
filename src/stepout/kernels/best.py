"""Finding each user's best items. Scores are compared in registers, and few are ever stored."""

import numpy as np
from numba import njit, prange

from stepout.arrays import Floats, Int, Ints, Sparse
from stepout.kernels.caching import CACHE
from stepout.kernels.lanes import LANES, any_above, load, store
from stepout.kernels.layout import aligned_empty
from stepout.kernels.tall import TILE, tile

_USERS_PER_TASK = 256
# A part of the catalogue with this many numbers stays in a core's cache for all of a task's users.
_FLOATS_IN_CACHE = 8192


@njit(cache=CACHE)
def _replace_worst(
    positions: Ints, scores: Floats, user: Int, size: Int, position: Int, score: float
) -> None:
    """Put an item in the place of the root of a user's heap, and restore the heap's order.

    The root is the worst entry: that of the lowest score, and among equals the last.
    """
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            left, right = scores[user, child], scores[user, child + 1]
            later = positions[user, child + 1] > positions[user, child]
            child += (right < left) | ((right == left) & later)
        found = scores[user, child]
        if found > score or (found == score and positions[user, child] < position):
            break
        positions[user, at], scores[user, at], at = positions[user, child], found, child
    positions[user, at], scores[user, at] = position, score


@njit(inline="always")
def _contains(indices: Ints, low: int, stop: int, item: int) -> bool:
    """Return whether the sorted indices[low:stop] hold the item."""
    high = stop
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if indices[middle] < item else (low, middle)
    return bool(low < stop and indices[low] == item)


@njit(parallel=True, cache=CACHE)
def _best(
    users: Floats,
    panels: Floats,
    item_numbers: Ints,
    indptr: Ints,
    excluded: Ints,
    best: Ints,
    scores: Floats,
) -> None:
    """Fill `best` and `scores`, which serve as one heap for each user until they are sorted."""
    width, n, count = users.shape[1], best.shape[1], len(indptr) - 1
    n_panels, panels_at_once = len(panels) // width, max(_FLOATS_IN_CACHE // (LANES * width), 1)
    for task in prange(-(-count // _USERS_PER_TASK)):
        first, stop = task * _USERS_PER_TASK, min((task + 1) * _USERS_PER_TASK, count)
        found = np.empty((TILE, LANES), np.float32)
        for start in range(0, n_panels, panels_at_once):
            for u in range(first, stop, TILE):
                for panel in range(start, min(start + panels_at_once, n_panels)):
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
                        for lane in range(min(LANES, len(item_numbers) - panel * LANES)):
                            position = panel * LANES + lane
                            if found[row, lane] > scores[user, 0] and not _contains(
                                excluded, indptr[user], indptr[user + 1], item_numbers[position]
                            ):
                                _replace_worst(best, scores, user, n, position, found[row, lane])
        for user in range(first, stop):
            for end in range(n - 1, 0, -1):  # a heap sort
                position, score = best[user, end], scores[user, end]
                best[user, end], scores[user, end] = best[user, 0], scores[user, 0]
                _replace_worst(best, scores, user, end, position, score)


def best_items(
    users: Floats, items: Floats, item_numbers: Ints, excluded: Sparse, n: int
) -> tuple[Ints, Floats]:
    """Return the rows in `items` and the scores of each user's n best items, best first.

    `users` is users × width, and `items` is items × width. Both results are users × n, padded with
    -1 and -inf. `item_numbers` gives each row of `items` its column in `excluded`, which holds the
    items that each user may not get. Among equal scores the earlier item wins.
    """
    count, width = users.shape
    users, items = _padded(users, TILE), _padded(items, LANES)
    # Row k of a panel holds the k-th number of LANES items.
    panels = aligned_empty(len(items) // LANES * width, LANES)
    panels.reshape(-1, width, LANES)[:] = items.reshape(-1, LANES, width).swapaxes(1, 2)
    best = np.full((len(users), n), -1, np.int32)
    scores = np.full((len(users), n), -np.inf, np.float32)
    scores[count:] = np.inf  # no item gets past these rows, which are no users
    excluded = excluded.sorted_indices()
    _best(users, panels, item_numbers, excluded.indptr, excluded.indices, best, scores)
    return best[:count], scores[:count]


def _padded(rows: Floats, multiple: int) -> Floats:
    """Append rows of zeros, up to a multiple of this many rows."""
    return np.pad(np.ascontiguousarray(rows, np.float32), ((0, -len(rows) % multiple), (0, 0)))
