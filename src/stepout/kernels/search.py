"""Finding a few users' best items exactly, while reading a quarter of the catalogue's bytes.

One user's scores are bound by memory, not by arithmetic. So every item first gets a rough score
from its numbers rounded to a byte each, and only those that could be among the best get the true
one. These loops answer requests. They use no thread pool and release the GIL, so any number of
threads and forked processes may run them. `shortlists.py` does the like for many users at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from stepout.arrays import Bools, Floats, Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.lanes import (
    LANES,
    add_product,
    any_above,
    broadcast,
    load,
    load_bytes,
    prefetch,
    store,
)
from stepout.kernels.products import row_dot
from stepout.kernels.selection import replace_worst, sort_heap, true_scores
from stepout.kernels.walks import Rows

PANEL = 4 * LANES
_PREFETCH_DISTANCE = 6
_ROUNDING_OF_A_BYTE = np.float32(128 * np.finfo(np.float32).eps)
LEAST_SLACK = np.float32(1e-30)
"""This lets equal rough scores through, where a user's vector is all zeros."""
CLOSED = np.float32(-np.inf)
"""This rough score marks an item that may not be picked."""


class Search(NamedTuple):
    """A search holds what is needed to find the best items of some users, one in each row."""

    users: Floats
    items: Floats
    rough: Floats
    """This is rows × items, padded to whole panels. Each row lacks a constant of its own."""
    slack: Floats
    """An item whose rough score is so much under another's has a lower true score."""
    order: Ints
    """Among equal scores, the item that comes earlier here wins."""
    places: Ints
    """Each item has this place in `order`."""
    is_whole: bool
    """Otherwise only some items have rough scores, and the rest merely show if they are open."""


@njit(inline="always")
def _one_user(weights: Floats, row: int, codes: Ints, panel: int, rough: Floats) -> None:
    a = b = c = d = broadcast(0)
    for j in range(weights.shape[1]):
        weight, line = broadcast(weights[row, j]), panel * weights.shape[1] + j
        a = add_product(a, weight, load_bytes(codes, line, 0))
        b = add_product(b, weight, load_bytes(codes, line, LANES))
        c = add_product(c, weight, load_bytes(codes, line, 2 * LANES))
        d = add_product(d, weight, load_bytes(codes, line, 3 * LANES))
    store(rough, row, panel * PANEL, a)
    store(rough, row, panel * PANEL + LANES, b)
    store(rough, row, panel * PANEL + 2 * LANES, c)
    store(rough, row, panel * PANEL + 3 * LANES, d)


@njit(inline="always")
def _four_users(weights: Floats, row: int, codes: Ints, panel: int, at: int, rough: Floats) -> None:
    """Score a part of a panel for four rows, which share the work of unpacking its bytes."""
    a = b = c = d = broadcast(0)
    p, q, r, s = np.uint64(row), np.uint64(row + 1), np.uint64(row + 2), np.uint64(row + 3)
    for j in range(weights.shape[1]):
        lanes = load_bytes(codes, panel * weights.shape[1] + j, at)
        a = add_product(a, broadcast(weights[p, j]), lanes)
        b = add_product(b, broadcast(weights[q, j]), lanes)
        c = add_product(c, broadcast(weights[r, j]), lanes)
        d = add_product(d, broadcast(weights[s, j]), lanes)
    store(rough, row, panel * PANEL + at, a)
    store(rough, row + 1, panel * PANEL + at, b)
    store(rough, row + 2, panel * PANEL + at, c)
    store(rough, row + 3, panel * PANEL + at, d)


@njit(nogil=True, cache=CACHE)
def rough_scores(
    users: Floats, codes: Ints, steps: Floats, errors: Floats, count: int
) -> tuple[Floats, Floats]:
    """Return a search's `rough` and `slack`.

    `codes` holds `count` items in panels, whose row j has the j-th number of PANEL items. A unit
    there stands for steps[j], and the rounding of two items differs by at most errors[j].
    """
    weights, width = np.empty(users.shape, np.float32), users.shape[1]
    slack = np.empty(len(users), np.float32)
    for row in range(len(users)):
        slack[row] = LEAST_SLACK
        for j in range(width):
            weights[row, j] = users[row, j] * steps[j]
            slack[row] += abs(users[row, j]) * errors[j]
            # The rough sum is rounded too, even where all the items are equal and have no error.
            slack[row] += abs(weights[row, j]) * width * _ROUNDING_OF_A_BYTE
    rough = np.empty((len(users), count + -count % PANEL), np.float32)
    in_fours = len(users) - len(users) % 4
    for panel in range(rough.shape[1] // PANEL):
        for row in range(0, in_fours, 4):
            for at in range(0, PANEL, LANES):
                _four_users(weights, row, codes, panel, at, rough)
        for row in range(in_fours, len(users)):
            _one_user(weights, row, codes, panel, rough)
    for row in range(len(users)):
        for item in range(count, rough.shape[1]):
            rough[row, item] = CLOSED
    return rough, slack


@njit(nogil=True, cache=CACHE)
def few_scores(users: Floats, items: Floats, few: Ints) -> Floats:
    """Return a search's `rough` from the vectors of a few items. All the others are closed."""
    rough = np.empty((len(users), len(items) + -len(items) % PANEL), np.float32)
    rough.fill(CLOSED)
    for k, item in enumerate(few):
        for at in range(0, items.shape[1], LANES):
            prefetch(items, few[min(k + _PREFETCH_DISTANCE, len(few) - 1)], at)
        for row in range(len(users)):
            rough[row, item] = row_dot(users, row, items, item)
    return rough


@njit(nogil=True, cache=CACHE)
def among_all(rough: Floats, items: Ints, count: int) -> Floats:
    """Spread the rough scores of these items over all `count`."""
    whole = np.zeros((len(rough), count), np.float32)
    for row in range(len(rough)):
        for k, item in enumerate(items):
            whole[row, item] = rough[row, k]
    return whole


@njit(nogil=True, cache=CACHE)
def close_pairs(rough: Floats, pairs: Rows) -> None:
    """Close to each row its own items."""
    for row in range(len(rough)):
        for k in range(pairs.starts[row], pairs.starts[row + 1]):
            rough[row, pairs.columns[k]] = CLOSED


@njit(nogil=True, cache=CACHE)
def close_items(rough: Floats, is_open: Bools) -> None:
    """Close to every row the items that the mask does not mark."""
    for row in range(len(rough)):
        for item in range(len(is_open)):
            rough[row, item] = rough[row, item] if is_open[item] else CLOSED


@njit(cache=CACHE)
def _empty_heap(n: int) -> tuple[Ints, Floats]:
    places, scores = np.empty((1, n), np.int32), np.empty((1, n), np.float32)
    for k in range(n):
        places[0, k], scores[0, k] = -1, CLOSED
    return places, scores


@njit(cache=CACHE)
def _shortlist(rough: Floats, row: int, slack: float, among: Ints, n: int) -> Ints:
    """Return the open items whose rough score is within `slack` of the n-th best."""
    whole = len(among) == 0
    size = rough.shape[1] if whole else len(among)
    unused, heap = _empty_heap(n)
    zero: Any = np.int64(0)  # a literal would have numba compile the callee once more
    found, count, floor = np.empty(size, np.int32), 0, CLOSED
    for start in range(0, size, LANES):
        if whole and not any_above(load(rough, row, start), floor):
            continue
        for k in range(start, min(start + LANES, size)):
            item = k if whole else among[k]
            if rough[row, item] > floor:
                found[count], count = item, count + 1
                if rough[row, item] > heap[0, 0]:
                    replace_worst(unused, heap, zero, n, zero, rough[row, item])
                    floor = heap[0, 0] - slack
    kept = 0
    for item in found[:count]:
        found[kept] = item
        kept += rough[row, item] > floor
    return found[:kept]


@njit(cache=CACHE)
def best_open(search: Search, row: int, among: Ints, n: int) -> tuple[Ints, Floats]:
    """Return a row's n best open items `among` these, or among all if none are given.

    They come best first, with their true scores. A rough score of NaN is passed over.
    """
    if n <= 0:
        return np.empty(0, np.int32), np.empty(0, np.float32)
    items = _shortlist(search.rough, row, search.slack[row], among, n)
    n = min(n, len(items))
    places, scores = _empty_heap(n)
    zero: Any = np.int64(0)
    for k, score in enumerate(true_scores(search.users[row], search.items, items)):
        place: Any = np.int64(search.places[items[k]])
        if score > scores[0, 0] or (score == scores[0, 0] and place < places[0, 0]):
            replace_worst(places, scores, zero, n, place, score)
    sort_heap(places, scores, zero, n)
    for k in range(n):
        items[k] = search.order[places[0, k]]
    return items[:n], scores[0]


@njit(nogil=True, cache=CACHE)
def best_of_rows(search: Search, n: int) -> tuple[Ints, Floats]:
    """Return each row's n best open items and their scores, padded with -1 and -∞."""
    items = np.empty((len(search.rough), n), np.int32)
    scores = np.empty((len(search.rough), n), np.float32)
    for row in range(len(items)):
        found, their_scores = best_open(search, row, np.empty(0, np.int32), n)
        for k in range(n):
            items[row, k] = found[k] if k < len(found) else -1
            scores[row, k] = their_scores[k] if k < len(found) else CLOSED
    return items, scores
