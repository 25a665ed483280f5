"""Picking and ranking by score."""

import numpy as np
from numba import njit, prange

from stepout.arrays import Floats, Int, Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.lanes import prefetch_row


@njit(inline="always")
def insert(items: Ints, scores: Floats, item: int, score: float) -> None:
    """Insert an item into a list that is sorted by falling score. Its last entry drops out."""
    at = len(scores) - 1
    while at > 0 and scores[at - 1] < score:
        items[at], scores[at] = items[at - 1], scores[at - 1]
        at -= 1
    items[at], scores[at] = item, score


@njit(cache=CACHE)
def replace_worst(
    positions: Ints, scores: Floats, row: Int, size: Int, position: Int, score: float
) -> None:
    """Put an item in the place of the root of a row's heap, and restore the heap's order.

    The root is the worst entry: that of the lowest score, and among equals the last.
    """
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            left, right = scores[row, child], scores[row, child + 1]
            later = positions[row, child + 1] > positions[row, child]
            child += (right < left) | ((right == left) & later)
        found = scores[row, child]
        if found > score or (found == score and positions[row, child] < position):
            break
        positions[row, at], scores[row, at], at = positions[row, child], found, child
    positions[row, at], scores[row, at] = position, score


@njit(cache=CACHE)
def sort_heap(positions: Ints, scores: Floats, row: Int, size: Int) -> None:
    """Sort a row's heap in place, best first."""
    for end in range(size - 1, 0, -1):
        position, score = np.int64(positions[row, end]), scores[row, end]
        positions[row, end], scores[row, end] = positions[row, 0], scores[row, 0]
        replace_worst(positions, scores, row, end, position, score)


@njit(inline="always")
def contains(indices: Ints, low: int, stop: int, item: int) -> bool:
    """Return whether the sorted indices[low:stop] hold the item."""
    high = stop
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if indices[middle] < item else (low, middle)
    return bool(low < stop and indices[low] == item)


@njit(cache=CACHE, fastmath={"contract"})
def true_scores(user: Floats, items: Floats, numbers: Ints) -> Floats:
    """Score these items, adding in the order of `tall.tile`, and so with the same rounding.

    Each addition waits for the one before it, so eight sums are made side by side.
    """
    scores, last = np.empty(len(numbers) + 7, np.float32), len(numbers) - 1
    rows = np.empty(8, np.uint64)
    for k in range(0, len(numbers), 8):
        for j in range(8):
            rows[j] = numbers[min(k + j, last)]
            prefetch_row(items, numbers[min(k + j + 8, last)])
        p, q, r, s, t, u, v, w = rows
        a = b = c = d = e = f = g = h = np.float32(0)
        for j in range(np.uint64(len(user))):
            x = user[j]
            a, b = a + x * items[p, j], b + x * items[q, j]
            c, d = c + x * items[r, j], d + x * items[s, j]
            e, f = e + x * items[t, j], f + x * items[u, j]
            g, h = g + x * items[v, j], h + x * items[w, j]
        scores[k], scores[k + 1], scores[k + 2], scores[k + 3] = a, b, c, d
        scores[k + 4], scores[k + 5], scores[k + 6], scores[k + 7] = e, f, g, h
    return scores[: len(numbers)]


@njit(parallel=True, cache=CACHE)
def count_at_least(indptr: Ints, scores: Floats, negative_indptr: Ints, negatives: Floats) -> Ints:
    """Count, for each score, the negatives of the same CSR row that score at least as high."""
    counts = np.empty(len(scores), np.int32)
    for row in prange(len(indptr) - 1):
        others = negatives[negative_indptr[row] : negative_indptr[row + 1]]
        for k in range(indptr[row], indptr[row + 1]):
            score, lower = scores[k], 0
            for j in range(len(others)):
                lower += others[j] < score
            counts[k] = len(others) - lower
    return counts


@njit(parallel=True, cache=CACHE)
def argmax_over_entries(indptr: Ints, indices: Ints, x: Floats) -> Ints:
    """Find, for each CSR row and each column d of x, the row's index j of largest x[j, d]."""
    winners = np.zeros((len(indptr) - 1, x.shape[1]), np.int64)
    for row in prange(len(winners)):
        best = np.full(x.shape[1], -np.inf, np.float32)
        for k in range(indptr[row], indptr[row + 1]):
            for d in range(x.shape[1]):
                wins = x[indices[k], d] > best[d]
                winners[row, d] = indices[k] if wins else winners[row, d]
                best[d] = max(best[d], x[indices[k], d])
    return winners
