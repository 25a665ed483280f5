"""Picking and ranking by score."""

import numpy as np
from numba import njit, prange

from stepout.arrays import Floats, Int, Ints
from stepout.kernels.caching import CACHE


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
