"""The blend's candidates and their signals, for one user after another.

Here u is the user, v another, j one of u's items, and d a degree.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from stepout.arrays import Floats, Int, Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.products import row_dot
from stepout.kernels.walks import Rows, largest, walk, walked

SIGNALS = (
    *("model", "popularity", "light_users", "very_recent", "recent"),
    *("peers", "close_peers", "friends", "light_friends", "followed"),
    *("knn", "close_knn", "ease", "nearest_own_item", "near_own_items"),
)
"""docs/blend.md defines each."""
_MODEL, _OF_ITEMS, _SUMMED, _NEAREST, _NEAR = (
    SIGNALS.index(name)
    for name in ("model", "popularity", "peers", "nearest_own_item", "near_own_items")
)
# These signals are sums over walks, and each has a column of `sums`.
_PEERS, _CLOSE_PEERS, _FRIENDS, _LIGHT_FRIENDS, _FOLLOWED, _KNN, _CLOSE_KNN, _EASE = np.arange(8)
_SUMS = _NEAREST - _SUMMED
_ZERO = np.float32(0)
_LEAST_CORRELATION = 0.2
_MOST_PEERS, _MOST_OWN_ITEMS = 200, 64
# Each of these sums supplies so many further candidates, as does what is popular lately.
_SUPPLIERS = ((_CLOSE_PEERS, 25), (_CLOSE_KNN, 15), (_LIGHT_FRIENDS, 10))
_FROM_RECENT = 30
_MOST_ADDED = _FROM_RECENT + sum(count for _, count in _SUPPLIERS)


class Neighbourhood(NamedTuple):
    """This is all that the signals need of everyone's data."""

    items_of: Rows
    """Each user's items have the weights of their interactions."""
    users_of: Rows
    """Each item's users have those weights over √d(item)."""
    friends_of: Rows
    """Each user's friends are those with a link in either direction."""
    followed_by: Rows
    """Those whom each user named in a link of their own have the weights of those links."""
    nearest: Rows
    """Each item's neighbours in item-kNN have their similarities."""
    ease: Rows
    """Each popular item has its largest weights in EASE, which may be negative."""
    item_signals: Floats
    """Each item has a row of the signals that are the same for every user."""
    recent: Ints
    """These items are popular lately, and most so first. There are none without times."""


class Profiles(NamedTuple):
    """These are some users, whom the neighbourhood may or may not know. Each has a row."""

    users: Ints
    """This is their number in the neighbourhood, or -1."""
    items: Rows
    friends: Rows
    followed: Rows
    """These three are like the neighbourhood's `items_of`, `friends_of` and `followed_by`."""


@njit(inline="always")
def _size(rows: Rows, row: int) -> int:
    size: int = rows.starts[row + 1] - rows.starts[row]
    return size


@njit(nogil=True, cache=CACHE)
def _add_row(
    rows: Rows, row: Int, column: Int, first: float, second: float, sums: Floats, reached: Ints
) -> None:
    """Add a row of items to a column of `sums` at one weight, and to the next column at another.

    The items that are reached for the first time are appended, and reached[-1] counts them.
    """
    count, at = np.uint64(reached[-1]), np.uint64(column)
    a, b = np.float32(first), np.float32(second)
    for k in walked(rows, row):
        item, value = np.uint32(rows.columns[k]), rows.values[k]
        reached[count] = item
        count += np.uint64(sums[item, _SUMS] == 0)
        sums[item, _SUMS] = 1
        sums[item, at] += a * value
        sums[item, at + np.uint64(1)] += b * (value * value if column == _KNN else value)
    reached[-1] = count


@njit(nogil=True, cache=CACHE)
def _sum_over_walks(
    world: Neighbourhood,
    profiles: Profiles,
    row: int,
    sums: Floats,
    reached: Ints,
    shared: Floats,
    people: Ints,
) -> None:
    """Sum up the items of the user's peers and friends, and those that go with the user's own.

    A peer v shares co(u, v) = Σ weight(u, j)·weight(v, j) / √d(j) with the user.
    """
    items_of, own = world.items_of, profiles.items
    peers = walk(own, row, world.users_of, shared, people)
    if profiles.users[row] >= 0:
        shared[profiles.users[row]] = 0
    closeness = np.empty(len(peers), np.float32)
    for k, peer in enumerate(peers):
        closeness[k] = shared[peer] ** 2 / np.float32(_size(items_of, peer))
    for k in largest(closeness, np.int64(_MOST_PEERS), _ZERO):
        weight = shared[peers[k]] * _size(items_of, peers[k]) ** -0.7
        _add_row(items_of, peers[k], _PEERS, weight, np.float64(closeness[k]), sums, reached)
    for peer in peers:
        shared[peer] = 0

    for k in walked(profiles.friends, row):
        friend = profiles.friends.columns[k]
        weight = max(_size(items_of, friend), 1) ** -0.5
        _add_row(items_of, friend, _FRIENDS, 1.0, weight, sums, reached)
    for k in walked(profiles.followed, row):
        person = profiles.followed.columns[k]
        weight = profiles.followed.values[k] * max(_size(items_of, person), 1) ** -0.5
        _add_row(items_of, person, _FOLLOWED, weight, 0.0, sums, reached)
    for j in walked(own, row):
        _add_row(world.nearest, own.columns[j], _KNN, np.float64(own.values[j]), 1.0, sums, reached)
        _add_row(world.ease, own.columns[j], _EASE, np.float64(own.values[j]), 0.0, sums, reached)


@njit(nogil=True, cache=CACHE)
def _add_candidates(
    world: Neighbourhood,
    sums: Floats,
    summed: Ints,
    items: Ints,
    count: Int,
    taken: Ints,
    mark: int,
) -> Int:
    """Append the items that the signals put first, and return the new count of `items`.

    An item is passed over if `taken` has the mark for it, and gets the mark once it is appended.
    """
    values = np.empty(len(summed), np.float32)
    for column, most in _SUPPLIERS:
        for k, item in enumerate(summed):
            values[k] = sums[item, column] * np.float32(taken[item] != mark)
        for k in largest(values, most, _ZERO):
            items[count], taken[summed[k]] = summed[k], mark
            count += 1
    limit = count + _FROM_RECENT
    for item in world.recent:
        if count < limit and taken[item] != mark:
            items[count] = item
            count += 1
    return count


@njit(nogil=True, cache=CACHE)
def _compare_with_own(
    directions: Floats, own: Rows, row: int, items: Ints, nearest: Floats, near: Floats
) -> None:
    """Write each candidate's largest cosine with the user's items, and Σ exp(4·(cosine − 1))."""
    start = own.starts[row]
    heaviest = largest(own.values[start : own.starts[row + 1]], np.int64(_MOST_OWN_ITEMS), _ZERO)
    cosines = np.empty(len(items), np.float32)
    for j in heaviest:
        own_item, weight = own.columns[start + j], own.values[start + j]
        for k in range(len(items)):
            cosines[k] = row_dot(directions, items[k], directions, own_item)
        for k in range(len(items)):
            # (1 + x/32)³² stands for exp(x), at a fraction of its cost.
            power = np.float32(0.875) + cosines[k] * np.float32(0.125)
            for _ in range(5):
                power *= power
            nearest[k], near[k] = max(nearest[k], cosines[k]), near[k] + weight * power


@njit(nogil=True, cache=CACHE)
def _mean(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / max(len(values), 1)


@njit(nogil=True, cache=CACHE)
def _normalise(values: Floats, is_sum: bool) -> None:
    """Centre a user's values of a signal. A sum x first becomes log(x / the mean + 0.3).

    That does not depend on how active the user is.
    """
    if is_sum:
        for k in range(len(values)):
            values[k] = max(values[k], _ZERO)
        scale = np.float32(1 / (_mean(values) + 1e-20))
        for k in range(len(values)):
            values[k] = np.log(values[k] * scale + np.float32(0.3))
    mean = np.float32(_mean(values))
    for k in range(len(values)):
        values[k] -= mean


@njit(nogil=True, cache=CACHE)
def signals(
    world: Neighbourhood,
    profiles: Profiles,
    best: Rows,
    user_vectors: Floats,
    item_vectors: Floats,
    directions: Floats,
) -> tuple[Ints, Ints, Floats]:
    """Return where each row's candidates start, their items, and their signals.

    `best` has the model's best items and their scores for each row, outside the row's own items.
    The signals add more, unless the vectors have no width and so cannot score them. `directions`
    are the item vectors at length 1. The signals are SIGNALS × candidates, less each user's mean.
    """
    n_rows, n_items = len(profiles.users), len(world.item_signals)
    most = best.starts[-1] - best.starts[0] + n_rows * _MOST_ADDED
    starts, items = np.zeros(n_rows + 1, np.int32), np.empty(most, np.int32)
    found = np.zeros((len(SIGNALS), most), np.float32)
    # A last column of the sums marks the items that were reached.
    sums, reached = np.zeros((n_items, _SUMS + 1), np.float32), np.zeros(n_items + 2, np.int32)
    n_people = len(world.items_of.starts)
    shared, people = np.zeros(n_people, np.float32), np.empty(n_people, np.int32)
    taken, own = np.zeros(n_items, np.int32), profiles.items
    stop: Int = np.int64(0)
    for row in range(n_rows):
        _sum_over_walks(world, profiles, row, sums, reached, shared, people)
        summed, mark, start = reached[: reached[-1]], row + 1, stop

        for k in range(own.starts[row], own.starts[row + 1]):
            taken[own.columns[k]] = mark
        for k in range(best.starts[row], best.starts[row + 1]):
            items[stop], found[_MODEL, stop] = best.columns[k], best.values[k]
            taken[best.columns[k]] = mark
            stop += 1
        if item_vectors.shape[1]:
            first, stop = stop, _add_candidates(world, sums, summed, items, stop, taken, mark)
            for k in range(first, stop):
                found[_MODEL, k] = row_dot(user_vectors, row, item_vectors, items[k])
        starts[row + 1] = stop

        for k in range(start, stop):
            for signal in range(_SUMMED - _OF_ITEMS):
                found[_OF_ITEMS + signal, k] = world.item_signals[items[k], signal]
            for column in range(_SUMS):
                found[_SUMMED + column, k] = sums[items[k], column]
        nearest, near = found[_NEAREST, start:stop], found[_NEAR, start:stop]
        _compare_with_own(directions, own, row, items[start:stop], nearest, near)
        for signal in range(len(SIGNALS)):
            _normalise(found[signal, start:stop], signal >= _SUMMED and signal != _NEAREST)

        for item in summed:
            for column in range(_SUMS + 1):
                sums[item, column] = 0
        reached[-1] = 0
    return starts, items[:stop], found[:, :stop]


@njit(nogil=True, cache=CACHE)
def in_model_units(best: Rows, candidates: Rows) -> tuple[Ints, Floats]:
    """Put each row's blended scores on the model's scale, and return its items best first.

    The scale is the line that best predicts the blended scores of `best`, which start each row of
    the candidates, from the model's. An item that is no candidate can then keep the model's score.
    """
    count = len(candidates.columns)
    items, scores = np.empty(count, np.int32), np.empty(count, np.float32)
    for row in range(len(candidates.starts) - 1):
        start = candidates.starts[row]
        model = best.values[best.starts[row] : best.starts[row + 1]]
        blended = candidates.values[start : candidates.starts[row + 1]]
        x_mean, y_mean, xx, xy, yy = _mean(model), _mean(blended[: len(model)]), 0.0, 0.0, 0.0
        for k in range(len(model)):
            x, y = model[k] - x_mean, blended[k] - y_mean
            xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
        slope = max(xy / xx, _LEAST_CORRELATION * (yy / xx) ** 0.5) if xx * yy > 0 else 1.0
        for rank, k in enumerate(largest(blended, len(blended), np.float32(-np.inf))):
            items[start + rank] = candidates.columns[start + k]
            scores[start + rank] = x_mean + (blended[k] - y_mean) / slope
    return items, scores
