"""What a user's own items and friends say: a vector for a newcomer, and reasons for a list.

A vector's taste is all of it but the last number, which is the popularity term. Like those of
`search`, these loops use no thread pool and release the GIL.
"""

import numpy as np
from numba import njit

from stepout.arrays import Floats, Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.selection import contains, insert
from stepout.kernels.walks import Rows

# A mean popularity is shrunk as if the user had this many more items.
_PRIOR_ITEMS = 3


@njit(cache=CACHE)
def _dot(left: Floats, right: Floats) -> float:
    total = np.float32(0)
    for j in range(len(left)):
        total += left[j] * right[j]
    return float(total)


@njit(cache=CACHE)
def _add(total: Floats, weight: float, row: Floats) -> None:
    for j in range(len(total)):
        total[j] += np.float32(weight) * row[j]


@njit(cache=CACHE)
def _inverse_length(vector: Floats) -> float:
    square = _dot(vector, vector)
    return float(square**-0.5) if square > 0 else 0.0


@njit(nogil=True, cache=CACHE)
def describe(owned: Rows, friends: Rows, users: Floats, items: Floats) -> tuple[Floats, Floats]:
    """Return two matrices that describe each row by its items and its friends.

    The first holds the sum of the items' unit tastes and that of the friends', scaled so that
    together they have length 1. The second holds 1, the logs of the two counts, and the items'
    mean popularity in two parts: its sum, and the prior's share.
    """
    count, width = len(owned.starts) - 1, items.shape[1] - 1
    tastes, sizes = np.zeros((count, 2 * width), np.float32), np.zeros((count, 5), np.float32)
    for row in range(count):
        own = owned.columns[owned.starts[row] : owned.starts[row + 1]]
        linked = friends.columns[friends.starts[row] : friends.starts[row + 1]]
        of_items, of_friends = tastes[row, :width], tastes[row, width:]
        for item in own:
            _add(of_items, _inverse_length(items[item, :width]), items[item])
            sizes[row, 3] += items[item, width] / (len(own) + _PRIOR_ITEMS)
        for friend in linked:
            _add(of_friends, _inverse_length(users[friend, :width]), users[friend])
        square = _dot(tastes[row], tastes[row]) + 2 * _dot(of_items, of_friends)
        scale = square**-0.5 if square > 0 else 0.0
        for j in range(2 * width):
            tastes[row, j] *= scale
        sizes[row, 0], sizes[row, 1], sizes[row, 2] = 1, np.log1p(len(own)), np.log1p(len(linked))
        sizes[row, 4] = _PRIOR_ITEMS / (len(own) + _PRIOR_ITEMS)
    return tastes, sizes


@njit(nogil=True, cache=CACHE)
def fold_in(
    tastes: Floats, sizes: Floats, to_direction: Floats, to_scales: Floats, ranges: Floats
) -> Floats:
    """Turn what `describe` returns into vectors. A row without neighbours goes by popularity.

    The two rows of `to_scales` give the taste's length and the popularity's weight, each within its
    row of `ranges`.
    """
    width = to_direction.shape[1]
    vectors = np.zeros((len(tastes), width + 1), np.float32)
    for row in range(len(tastes)):
        taste = vectors[row, :width]
        for j in range(tastes.shape[1]):
            _add(taste, np.float64(tastes[row, j]), to_direction[j])
        length = min(max(_dot(sizes[row], to_scales[0]), ranges[0, 0]), ranges[0, 1])
        weight = min(max(_dot(sizes[row], to_scales[1]), ranges[1, 0]), ranges[1, 1])
        scale = length * _inverse_length(taste)
        for j in range(width):
            taste[j] *= scale
        vectors[row, width] = weight if scale > 0 or weight > 0 else 1
    return vectors


@njit(nogil=True, cache=CACHE)
def nearest_owned(lists: Ints, owned: Rows, items: Floats, count: int) -> Ints:
    """Return for each entry of rows × n lists the row's own items of highest cosine with it.

    The result is rows × n × `count`, padded with -1. Only a positive cosine of tastes counts.
    """
    nearest, width = np.full((*lists.shape, count), -1, np.int32), items.shape[1] - 1
    for row in range(len(lists)):
        cosines = np.zeros((lists.shape[1], count), np.float32)
        for own in owned.columns[owned.starts[row] : owned.starts[row + 1]]:
            scale = _inverse_length(items[own, :width])
            for k, item in enumerate(lists[row]):
                # The entry's own length is the same for all the items that it is compared with.
                cosine = scale * _dot(items[own, :width], items[item]) if item >= 0 else 0.0
                if cosine > cosines[k, -1]:
                    insert(nearest[row, k], cosines[k], own, cosine)
    return nearest


@njit(nogil=True, cache=CACHE)
def linked_owned(lists: Ints, owned: Rows, similar: Rows, count: int) -> Ints:
    """Do as `nearest_owned` does, by each own item's weight times its value in `similar`."""
    linked = np.full((*lists.shape, count), -1, np.int32)
    places = np.zeros(len(similar.starts), np.int32)  # the item -1 falls on a spare last one
    for row in range(len(lists)):
        shares = np.zeros((lists.shape[1], count), np.float32)
        for k, item in enumerate(lists[row]):
            places[item] = k + 1
        for j in range(owned.starts[row], owned.starts[row + 1]):
            own = owned.columns[j]
            for k in range(similar.starts[own], similar.starts[own + 1]):
                at, share = places[similar.columns[k]] - 1, owned.values[j] * similar.values[k]
                if at >= 0 and share > shares[at, -1]:
                    insert(linked[row, at], shares[at], own, share)
        for item in lists[row]:
            places[item] = 0
    return linked


@njit(nogil=True, cache=CACHE)
def friends_with(lists: Ints, friends: Rows, everyones: Rows) -> Ints:
    """Count for each entry of rows × n lists the row's friends who have it in `everyones` items."""
    counts = np.zeros(lists.shape, np.int64)
    for row in range(len(lists)):
        for friend in friends.columns[friends.starts[row] : friends.starts[row + 1]]:
            start, stop = everyones.starts[friend], everyones.starts[friend + 1]
            for k, item in enumerate(lists[row]):
                counts[row, k] += contains(everyones.columns, start, stop, item)
    return counts
