"""The blend's candidates and their signals, for one user after another.

Here u is the user, v another, j one of u's items, and d a degree.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from stepout.arrays import Floats, Int, Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.keys import largest
from stepout.kernels.lanes import prefetch_row
from stepout.kernels.products import row_dot
from stepout.kernels.walks import Rows, walk, walked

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
# These signals are sums over walks, and each has a row in `_Sums`.
_PEERS, _CLOSE_PEERS, _FRIENDS, _LIGHT_FRIENDS, _FOLLOWED, _KNN, _CLOSE_KNN, _EASE = np.arange(8)
_SUMS = _NEAREST - _SUMMED
_ZERO = np.float32(0)
_LEAST_CORRELATION = 0.2
_MOST_PEERS, _MOST_OWN_ITEMS = 200, 64
# Each of these sums supplies so many further candidates, as does what is popular lately.
_SUPPLIERS = ((_CLOSE_PEERS, 25), (_CLOSE_KNN, 15), (_LIGHT_FRIENDS, 10))
_FROM_RECENT = 30
_PREFETCH_DISTANCE = 4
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


class _Sums(NamedTuple):
    """These are one user's sums, for the items that their walks have reached.

    Those are few, so each gets the next free slot, and the sums in use stay in the cache.
    """

    slots: Ints
    """Each item has its slot, or else 0, whose sums are 0. One more entry has the last slot."""
    items: Ints
    """Each slot has its item."""
    values: Floats
    """This is sums × slots."""


@njit(inline="always")
def _size(rows: Rows, row: int) -> int:
    size: int = rows.starts[row + 1] - rows.starts[row]
    return size


@njit(nogil=True, cache=CACHE)
def _add_row(rows: Rows, row: Int, which: Int, first: float, second: float, sums: _Sums) -> None:
    """Add a row of items to one of the sums at one weight, and to the next sum at another."""
    slots, items, values = sums
    last, this, following = np.uint32(slots[-1]), np.uint64(which), np.uint64(which + 1)
    a, b = np.float32(first), np.float32(second)
    for k in walked(rows, row):
        item, value = np.uint32(rows.columns[k]), rows.values[k]
        # Whether an item is new cannot be predicted, so it is told by arithmetic, not by a branch.
        is_new, free = np.uint32(slots[item] == 0), np.uint32(last + 1)
        slot = slots[item] = np.uint32(slots[item] + is_new * free)
        items[free], last = item, np.uint32(last + is_new)
        values[this, slot] += a * value
        values[following, slot] += b * (value * value if which == _KNN else value)
    slots[-1] = last


@njit(nogil=True, cache=CACHE)
def _sum_over_walks(
    world: Neighbourhood, profiles: Profiles, row: int, sums: _Sums, shared: Floats, people: Ints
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
        _add_row(items_of, peers[k], _PEERS, weight, np.float64(closeness[k]), sums)
    for peer in peers:
        shared[peer] = 0

    for k in walked(profiles.friends, row):
        friend = profiles.friends.columns[k]
        weight = max(_size(items_of, friend), 1) ** -0.5
        _add_row(items_of, friend, _FRIENDS, 1.0, weight, sums)
    for k in walked(profiles.followed, row):
        person = profiles.followed.columns[k]
        weight = profiles.followed.values[k] * max(_size(items_of, person), 1) ** -0.5
        _add_row(items_of, person, _FOLLOWED, weight, 0.0, sums)
    for j in walked(own, row):
        _add_row(world.nearest, own.columns[j], _KNN, np.float64(own.values[j]), 1.0, sums)
        _add_row(world.ease, own.columns[j], _EASE, np.float64(own.values[j]), 0.0, sums)


@njit(nogil=True, cache=CACHE)
def _add_candidates(
    world: Neighbourhood,
    sums: _Sums,
    own: Ints,
    items: Ints,
    start: Int,
    count: Int,
    marks: Ints,
    mark: int,
) -> Int:
    """Append the items that the signals put first to items[start:count], and return the new count.

    The user's `own` items are passed over, as are those that are candidates already. No entry
    of `marks`, which has one for each item, may equal `mark` yet.
    """
    values = np.empty(sums.slots[-1] + 1, np.float32)
    for which, most in _SUPPLIERS:
        for slot in range(len(values)):
            values[slot] = sums.values[which, slot]
        for taken in (own, items[start:count]):
            for item in taken:
                values[sums.slots[item]] = 0
        for slot in largest(values, most, _ZERO):
            items[count] = sums.items[slot]
            count += 1
    for taken in (own, items[start:count]):
        for item in taken:
            marks[item] = mark
    limit = count + _FROM_RECENT
    for item in world.recent:
        if count < limit and marks[item] != mark:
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
    cosines = np.empty((len(heaviest), len(items)), np.float32)
    for k in range(len(items)):
        prefetch_row(directions, items[min(k + _PREFETCH_DISTANCE, len(items) - 1)])
        for j in range(len(heaviest)):
            cosines[j, k] = row_dot(
                directions, items[k], directions, own.columns[start + heaviest[j]]
            )
    for j in range(len(heaviest)):
        weight = own.values[start + heaviest[j]]
        for k in range(len(items)):
            # (1 + x/32)³² stands for exp(x), at a fraction of its cost.
            power = np.float32(0.875) + cosines[j, k] * np.float32(0.125)
            for _ in range(5):
                power *= power
            nearest[k], near[k] = max(nearest[k], cosines[j, k]), near[k] + weight * power


@njit(nogil=True, cache=CACHE, fastmath={"reassoc"})
def _mean(values: Floats) -> float:
    total = 0.0
    for k in range(len(values)):
        total += values[k]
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
    slots = np.zeros(n_items + 1, np.int32)
    # The last of the sums, EASE, has no second weight, and a spare one follows it.
    sums = _Sums(
        slots, np.empty(n_items + 2, np.int32), np.zeros((_SUMS + 1, n_items + 1), np.float32)
    )
    n_people = len(world.items_of.starts)
    shared, people = np.zeros(n_people, np.float32), np.empty(n_people, np.int32)
    marks, own = np.zeros(n_items, np.int32), profiles.items
    stop: Int = np.int64(0)
    for row in range(n_rows):
        _sum_over_walks(world, profiles, row, sums, shared, people)
        start = stop
        for k in range(best.starts[row], best.starts[row + 1]):
            items[stop], found[_MODEL, stop] = best.columns[k], best.values[k]
            stop += 1
        if item_vectors.shape[1]:
            owned = own.columns[own.starts[row] : own.starts[row + 1]]
            first, stop = (
                stop,
                _add_candidates(world, sums, owned, items, start, stop, marks, row + 1),
            )
            for k in range(first, stop):
                prefetch_row(item_vectors, items[min(k + _PREFETCH_DISTANCE, stop - 1)])
                found[_MODEL, k] = row_dot(user_vectors, row, item_vectors, items[k])
        starts[row + 1] = stop

        for k in range(np.uint64(start), np.uint64(stop)):
            item = np.uint32(items[k])
            for signal in range(_SUMMED - _OF_ITEMS):
                found[_OF_ITEMS + signal, k] = world.item_signals[item, signal]
            for which in range(_SUMS):
                found[_SUMMED + which, k] = sums.values[which, np.uint32(slots[item])]
        nearest, near = found[_NEAREST, start:stop], found[_NEAR, start:stop]
        _compare_with_own(directions, own, row, items[start:stop], nearest, near)
        for signal in range(len(SIGNALS)):
            _normalise(found[signal, start:stop], signal >= _SUMMED and signal != _NEAREST)

        used = slots[-1] + 1
        for slot in range(1, used):
            slots[np.uint32(sums.items[slot])] = 0
        for which in range(_SUMS + 1):
            for slot in range(used):
                sums.values[which, slot] = 0
        slots[-1] = 0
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
