"""Selecting and sorting entries as keys: integers that hold both a score and a position.

The score is a key's upper half, and the position, counted down, its lower. So the greater key has
the higher score or, at equal scores, the earlier position, and no two keys are equal. Comparing
them takes no branch, which makes these loops several times as fast as a heap.
"""

from typing import Any

import numpy as np
from numba import njit

from stepout.arrays import Float, Floats, Int, Ints
from stepout.kernels.caching import CACHE

_LAST = 2**31 - 1
_FEW = 8
# The ranges that wait to be sorted at least halve, so no more than so many wait.
_MOST_WAITING = 32


@njit(inline="always")
def key_of(score: Int, position: Int) -> Any:
    """Return the key of a whole score, which must fit in 32 bits."""
    return np.int64(score) << 32 | _LAST - position


@njit(inline="always")
def position_of(key: Int) -> Any:
    return _LAST - (key & _LAST)


@njit(inline="always")
def as_whole(score: Float) -> Any:
    """Return an integer that compares with others as this float32 does."""
    bits = np.float32(score).view(np.int32)
    return -(bits & _LAST) if bits < 0 else bits


@njit(inline="always")
def score_of(key: int) -> Any:
    """Return the float32 whose `as_whole` is the score of this key."""
    size = np.int32(abs(key >> 32)).view(np.float32)
    return -size if key < 0 else size


@njit(inline="always")
def _partition(keys: Ints, start: Int, stop: Int) -> Any:
    """Move some key of a range to its sorted place, and those above it ahead. Return the place."""
    a, b, c = keys[start], keys[(start + stop) // 2], keys[stop - 1]
    pivot = max(min(a, b), min(max(a, b), c))
    at = start if pivot == a else (start + stop) // 2 if pivot == b else stop - 1
    keys[at], place = c, np.uint64(start)
    for k in range(np.uint64(start), np.uint64(stop - 1)):
        key, keys[k] = keys[k], keys[place]
        keys[place] = key
        place += np.uint64(key > pivot)
    keys[stop - 1] = keys[place]
    keys[place] = pivot
    return np.int64(place)


@njit(nogil=True, cache=CACHE)
def sort_places(keys: Ints, first: Int, end: Int) -> None:
    """Give keys[first:end] what a falling sort would. Greater keys go ahead, and lesser behind."""
    waiting, count = np.empty((_MOST_WAITING, 2), np.int64), 0
    start, stop = 0, len(keys)
    while True:
        is_wanted = start < end and stop > first
        if is_wanted and stop - start > _FEW:
            place = _partition(keys, start, stop)
            if place - start < stop - place:
                waiting[count, 0], waiting[count, 1], stop = place + 1, stop, place
            else:
                waiting[count, 0], waiting[count, 1], start = start, place, place + 1
            count += 1
            continue
        for k in range(np.uint64(start), np.uint64(stop if is_wanted else start)):
            key = keys[k]
            for j in range(np.uint64(start), k):
                keys[j], key = max(keys[j], key), min(keys[j], key)
            keys[k] = key
        if count == 0:
            return
        count -= 1
        start, stop = waiting[count, 0], waiting[count, 1]


@njit(nogil=True, cache=CACHE)
def largest(values: Floats, count: Int, floor: Float) -> Ints:
    """Return the positions of the `count` largest values above `floor`, largest first.

    Among equal values the earlier wins.
    """
    count, found = min(int(count), len(values)), np.int64(0)
    step = 2 * int(count) + 64
    keys = np.empty(2 * step, np.int64)
    for start in range(0, len(values) if count else 0, step):
        at = np.uint64(found)
        for k in range(np.uint64(start), np.uint64(min(start + step, len(values)))):
            keys[at] = k
            at += np.uint64(values[k] > floor)
        for k in range(np.uint64(found), at):
            keys[k] = key_of(as_whole(values[np.uint64(keys[k])]), keys[k])
        found = np.int64(at)
        if found > step:
            sort_places(keys[:found], count - 1, count)
            found, floor = np.int64(count), score_of(keys[count - 1])
    count = min(int(count), int(found))
    sort_places(keys[:found], np.int64(0), count)
    for k in range(count):
        keys[k] = position_of(keys[k])
    return keys[:count]
