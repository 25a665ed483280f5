"""Finding each user's best items: from shortlists where those pay, and else by scoring all."""

from collections.abc import Callable

import numpy as np
from numba import njit

from stepout.arrays import Floats, Ints, Sparse
from stepout.kernels.caching import CACHE
from stepout.kernels.lanes import LANES, any_above, load, store
from stepout.kernels.layout import aligned_empty
from stepout.kernels.selection import contains, replace_worst, sort_heap
from stepout.kernels.shortlists import RoundedItems
from stepout.kernels.tall import TILE, tile
from stepout.kernels.threads import in_blocks
from stepout.kernels.walks import Rows

# With fewer users, rounding the items takes longer than it saves. With fewer pairs, compiling does.
_LEAST_USERS, _LEAST_PAIRS = 1000, 2**26
# A part of the catalogue with this many numbers stays in a core's cache for all of a block's users.
_FLOATS_IN_CACHE = 8192


def best_items(
    users: Floats,
    items: Floats,
    excluded: Sparse,
    n: int,
    advance: Callable[[int], object] = lambda _: None,
) -> tuple[Ints, Floats]:
    """Return the rows in `items` and the scores of each user's n best items, best first.

    `users` is users × width, `items` is items × width, and `excluded` is users × items. Both
    results are users × n, padded with -1 and -inf. Among equal scores the earlier item wins. It is
    fastest if the items are shuffled. `advance` is told of each number of users that are done.
    """
    users, items = (np.ascontiguousarray(side, np.float32) for side in (users, items))
    best, scores = np.empty((len(users), n), np.int32), np.empty((len(users), n), np.float32)
    is_done = np.zeros(len(users), bool)

    def from_shortlists(rows: slice) -> None:
        best[rows], scores[rows], is_done[rows] = rounded.best(users[rows], excluded[rows], n)
        advance(int(is_done[rows].sum()))

    def from_all_scores(block: slice) -> None:
        rows = rest[block]
        best[rows], scores[rows] = _best_of_all(users[rows], panels, excluded[rows], n)
        advance(len(rows))

    is_large = len(users) >= _LEAST_USERS and len(users) * len(items) >= _LEAST_PAIRS
    if is_large and RoundedItems.can_serve(users, items, n):
        rounded = RoundedItems(users, items)
        in_blocks(from_shortlists, len(users))
    rest = np.flatnonzero(~is_done)
    if len(rest):
        panels = _in_panels(items)
        in_blocks(from_all_scores, len(rest))
    return best, scores


def _in_panels(items: Floats) -> Floats:
    """Lay the items out in panels, whose row k holds the k-th number of LANES items."""
    (count, width), whole = items.shape, len(items) // LANES
    panels = aligned_empty(-(-count // LANES) * width, LANES)
    by_item = panels.reshape(-1, width, LANES).swapaxes(1, 2)
    by_item[:whole] = items[: whole * LANES].reshape(whole, LANES, width)
    by_item[whole:] = 0
    by_item[whole:, : count % LANES] = items[whole * LANES :]
    return panels


def _best_of_all(users: Floats, panels: Floats, excluded: Sparse, n: int) -> tuple[Ints, Floats]:
    count, n_items = excluded.shape
    best = np.full((count + -count % TILE, n), -1, np.int32)
    scores = np.full(best.shape, -np.inf, np.float32)
    scores[count:] = np.inf  # no item gets past these rows, which are no users
    _fill_heaps(users, panels, n_items, Rows.of(excluded.sorted_indices()), best, scores)
    return best[:count], scores[:count]


@njit(nogil=True, cache=CACHE)
def _fill_heaps(
    users: Floats, panels: Floats, n_items: int, excluded: Rows, best: Ints, scores: Floats
) -> None:
    """Fill `best` and `scores`, which serve as one heap for each user until they are sorted.

    Scores are compared in registers, and few are ever stored.
    """
    width, n = users.shape[1], best.shape[1]
    n_panels, panels_at_once = len(panels) // width, max(_FLOATS_IN_CACHE // (LANES * width), 1)
    found = np.empty((TILE, LANES), np.float32)
    for start in range(0, n_panels, panels_at_once):
        for u in range(0, len(users), TILE):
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
                    for lane in range(min(LANES, n_items - panel * LANES)):
                        item, score = panel * LANES + lane, found[row, lane]
                        if score > scores[user, 0] and not contains(
                            excluded.columns, excluded.starts[user], excluded.starts[user + 1], item
                        ):
                            replace_worst(best, scores, user, n, item, score)
    for user in range(len(users)):
        sort_heap(best, scores, user, n)
