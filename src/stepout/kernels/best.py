"""Finding each user's best items. Scores are compared in registers, and few are ever stored."""

import numpy as np
from numba import njit, prange

from stepout.arrays import Floats, Ints, Sparse
from stepout.kernels.caching import CACHE
from stepout.kernels.lanes import LANES, any_above, load, store
from stepout.kernels.layout import aligned_empty
from stepout.kernels.selection import contains, replace_worst, sort_heap
from stepout.kernels.tall import TILE, tile

_USERS_PER_TASK = 256
# A part of the catalogue with this many numbers stays in a core's cache for all of a task's users.
_FLOATS_IN_CACHE = 8192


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
                            if found[row, lane] > scores[user, 0] and not contains(
                                excluded, indptr[user], indptr[user + 1], item_numbers[position]
                            ):
                                replace_worst(best, scores, user, n, position, found[row, lane])
        for user in range(first, stop):
            sort_heap(best, scores, user, n)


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
