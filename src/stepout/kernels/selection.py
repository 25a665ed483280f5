"""Picking and ranking by score."""

import numpy as np
from numba import njit, prange

from stepout.arrays import Floats, Ints

# A block of scores this size stays in a core's cache between its product and its scan.
_USERS, _ITEMS = 128, 512


@njit(inline="always")
def _has(indices: Ints, start: int, stop: int, item: int) -> bool:
    at = start + np.searchsorted(indices[start:stop], item)
    return bool(at < stop and indices[at] == item)


@njit(inline="always")
def insert(items: Ints, scores: Floats, item: int, score: float) -> None:
    """Into a list that is sorted by falling score, whose last entry drops out."""
    at = len(scores) - 1
    while at > 0 and scores[at - 1] < score:
        items[at], scores[at] = items[at - 1], scores[at - 1]
        at -= 1
    items[at], scores[at] = item, score


@njit(cache=True)
def _replace_worst(places: Ints, scores: Floats, place: int, score: float) -> None:
    """In a heap whose root is its worst entry: the lowest score, and of equals the last place."""
    at = 0
    while 2 * at + 1 < len(scores):
        child = 2 * at + 1
        if child + 1 < len(scores):
            left, right = scores[child], scores[child + 1]
            child += (right < left) | ((right == left) & (places[child + 1] > places[child]))
        if scores[child] > score or (scores[child] == score and places[child] < place):
            break
        places[at], scores[at], at = places[child], scores[child], child
    places[at], scores[at] = place, score


@njit(parallel=True, cache=True)
def best_items(
    users: Floats, items: Floats, labels: Ints, indptr: Ints, barred: Ints, n: int
) -> tuple[Ints, Floats]:
    """The places and scores of each user's n best items, best first, padded with -1 and -inf.

    Row u of the CSR arrays (indptr, barred) lists the labels that user u may not get, in order.
    Of equal scores the earlier item wins.
    """
    best = np.full((len(users), n), -1, np.int32)
    scores = np.full((len(users), n), -np.inf, np.float32)
    for task in prange(-(-len(users) // _USERS)):
        first = task * _USERS
        for start in range(0, len(items), _ITEMS):
            block = np.dot(users[first : first + _USERS], items[start : start + _ITEMS].T)
            for row in range(len(block)):
                user = first + row
                floor, above = scores[user, 0], np.int32(0)
                # This count vectorises, and is 0 for nearly every block.
                for k in range(block.shape[1]):
                    above += np.int32(block[row, k] > floor)
                if above == 0:
                    continue
                for k in range(block.shape[1]):
                    if block[row, k] > floor and not _has(
                        barred, indptr[user], indptr[user + 1], labels[start + k]
                    ):
                        _replace_worst(best[user], scores[user], start + k, block[row, k])
                        floor = scores[user, 0]
        for user in range(first, min(first + _USERS, len(users))):
            for end in range(n - 1, 0, -1):  # a heap sort
                place, score = best[user, end], scores[user, end]
                best[user, end], scores[user, end] = best[user, 0], scores[user, 0]
                _replace_worst(best[user, :end], scores[user, :end], place, score)
    return best, scores


@njit(parallel=True, cache=True)
def count_at_least(indptr: Ints, scores: Floats, rival_indptr: Ints, rivals: Floats) -> Ints:
    """For each score, how many of its row's rivals are no lower."""
    counts = np.empty(len(scores), np.int32)
    for row in prange(len(indptr) - 1):
        others = rivals[rival_indptr[row] : rival_indptr[row + 1]]
        for k in range(indptr[row], indptr[row + 1]):
            score, lower = scores[k], 0
            for j in range(len(others)):
                lower += others[j] < score
            counts[k] = len(others) - lower
    return counts


@njit(parallel=True, cache=True)
def largest_rows(indptr: Ints, indices: Ints, x: Floats) -> Ints:
    """For each CSR row and each column of x, which of the row's entries has the largest x there."""
    winners = np.zeros((len(indptr) - 1, x.shape[1]), np.int64)
    for row in prange(len(winners)):
        best = np.full(x.shape[1], -np.inf, np.float32)
        for k in range(indptr[row], indptr[row + 1]):
            for d in range(x.shape[1]):
                wins = x[indices[k], d] > best[d]
                winners[row, d] = indices[k] if wins else winners[row, d]
                best[d] = max(best[d], x[indices[k], d])
    return winners
