"""The blend's candidates and their signals, for one user after another.

Here u is the user, v another, j one of u's items, and d a degree.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from stepout.arrays import Floats, Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.products import row_dot
from stepout.kernels.walks import Rows, followed, largest, walk

SIGNALS = (
    *("model", "popularity", "light_users", "very_recent", "recent"),
    *("peers", "close_peers", "friends", "light_friends", "followed"),
    *("knn", "close_knn", "ease", "nearest_own_item", "near_own_items"),
)
"""docs/method.md defines each."""
_MODEL, _OF_ITEMS, _SUMMED, _NEAREST, _NEAR = (
    SIGNALS.index(name)
    for name in ("model", "popularity", "peers", "nearest_own_item", "near_own_items")
)
# These signals are sums over walks, and each has a column of `sums`.
_PEERS, _CLOSE_PEERS, _FRIENDS, _LIGHT_FRIENDS, _FOLLOWED, _KNN, _CLOSE_KNN, _EASE = range(8)
_SUMS = _NEAREST - _SUMMED
_LEAST_CORRELATION = 0.2
_MOST_PEERS, _MOST_OWN_ITEMS = 200, 64
_FROM_PEERS, _FROM_FRIENDS, _FROM_KNN, _FROM_RECENT = 25, 10, 15, 30
MOST_ADDED = _FROM_PEERS + _FROM_FRIENDS + _FROM_KNN + _FROM_RECENT
"""The signals add at most so many candidates to the model's."""


class Neighbourhood(NamedTuple):
    """This is all that the signals need of everyone's data."""

    items_of: Rows
    """Each user's items have the weights of their interactions."""
    users_of: Rows
    """Each item's users have those weights over √d(item)."""
    friends_of: Rows
    followed_by: Rows
    """Those whom each user named in a link of their own have the weights of those links."""
    nearest: Rows
    """Each item's neighbours in item-kNN have their similarities."""
    ease: Rows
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


@njit(inline="always")
def _size(rows: Rows, row: int) -> int:
    size: int = rows.starts[row + 1] - rows.starts[row]
    return size


@njit(nogil=True, cache=CACHE)
def _add_row(
    rows: Rows, row: int, column: int, first: float, second: float, sums: Floats, reached: Ints
) -> None:
    """Add a row of items to a column of `sums` at one weight, and to the next column at another.

    The items that are reached for the first time are appended, and reached[-1] counts them.
    """
    count, at = np.uint64(reached[-1]), np.uint64(column)
    a, b = np.float32(first), np.float32(second)
    for k in followed(rows, row):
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
    for k in largest(closeness, _MOST_PEERS):
        weight = shared[peers[k]] * _size(items_of, peers[k]) ** -0.7
        _add_row(items_of, peers[k], _PEERS, weight, closeness[k], sums, reached)
    shared[peers] = 0

    for k in followed(profiles.friends, row):
        friend = profiles.friends.columns[k]
        weight = max(_size(items_of, friend), 1) ** -0.5
        _add_row(items_of, friend, _FRIENDS, 1.0, weight, sums, reached)
    for k in followed(profiles.followed, row):
        person = profiles.followed.columns[k]
        weight = profiles.followed.values[k] * max(_size(items_of, person), 1) ** -0.5
        _add_row(items_of, person, _FOLLOWED, weight, 0.0, sums, reached)
    for j in followed(own, row):
        _add_row(world.nearest, own.columns[j], _KNN, own.values[j], 1.0, sums, reached)
        _add_row(world.ease, own.columns[j], _EASE, own.values[j], 0.0, sums, reached)


@njit(nogil=True, cache=CACHE)
def _add_candidates(
    offered: Ints, most: int, items: Ints, count: int, is_taken: Ints, mark: int
) -> int:
    """Append up to `most` of the offered items that are not taken, and return the new count."""
    limit = count + most
    for item in offered:
        if count < limit and is_taken[item] != mark:
            items[count], is_taken[item] = item, mark
            count += 1
    return count


@njit(nogil=True, cache=CACHE)
def _relative(values: Floats) -> None:
    """Replace each x by log(x / the mean + 0.3), which does not depend on the user's activity."""
    scale = np.float32(1 / (np.maximum(values, 0).mean() + 1e-20))
    for k in range(len(values)):
        values[k] = np.log(max(values[k], np.float32(0)) * scale + np.float32(0.3))


@njit(nogil=True, cache=CACHE)
def _compare_with_own(
    directions: Floats, own: Rows, row: int, items: Ints, nearest: Floats, near: Floats
) -> None:
    """Write each candidate's largest cosine with the user's items, and Σ exp(4·(cosine − 1))."""
    stored = slice(own.starts[row], own.starts[row + 1])
    weights = own.values[stored]
    heaviest = largest(weights, _MOST_OWN_ITEMS)
    rows, cosines = directions[own.columns[stored][heaviest]], np.empty(len(heaviest), np.float32)
    weights = weights[heaviest]
    for k, item in enumerate(items):
        for j in range(len(rows)):
            cosines[j] = row_dot(directions, item, rows, j)
        most, total = np.float32(0), np.float32(0)
        for j in range(len(rows)):
            # (1 + x/32)³² stands for exp(x), at a fraction of its cost.
            near_one = np.float32(0.875) + cosines[j] * np.float32(0.125)
            for _ in range(5):
                near_one *= near_one
            most, total = max(most, cosines[j]), total + weights[j] * near_one
        nearest[k], near[k] = most, total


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
    most = best.starts[-1] - best.starts[0] + n_rows * MOST_ADDED
    starts, items = np.zeros(n_rows + 1, np.int32), np.empty(most, np.int32)
    found = np.zeros((len(SIGNALS), most), np.float32)
    # A last column of the sums marks the items that were reached.
    sums, reached = np.zeros((n_items, _SUMS + 1), np.float32), np.zeros(n_items + 2, np.int32)
    n_people = len(world.items_of.starts)
    shared, people = np.zeros(n_people, np.float32), np.empty(n_people, np.int32)
    is_taken, own = np.zeros(n_items, np.int32), profiles.items
    for row in range(n_rows):
        _sum_over_walks(world, profiles, row, sums, reached, shared, people)
        summed, mark, start = reached[: reached[-1]], row + 1, starts[row]

        is_taken[own.columns[own.starts[row] : own.starts[row + 1]]] = mark
        given = slice(best.starts[row], best.starts[row + 1])
        first = stop = _add_candidates(best.columns[given], n_items, items, start, is_taken, mark)
        found[_MODEL, start:first] = best.values[given]
        if item_vectors.shape[1]:
            values = np.empty(len(summed), np.float32)
            for column, count in (
                (_CLOSE_PEERS, _FROM_PEERS),
                (_CLOSE_KNN, _FROM_KNN),
                (_LIGHT_FRIENDS, _FROM_FRIENDS),
            ):
                for k, item in enumerate(summed):
                    values[k] = sums[item, column] * np.float32(is_taken[item] != mark)
                stop = _add_candidates(
                    summed[largest(values, count)], count, items, stop, is_taken, mark
                )
            stop = _add_candidates(world.recent, _FROM_RECENT, items, stop, is_taken, mark)
        starts[row + 1] = stop

        for k in range(start, stop):
            item = items[k]
            if k >= first:
                found[_MODEL, k] = row_dot(user_vectors, row, item_vectors, item)
            for signal in range(_SUMMED - _OF_ITEMS):
                found[_OF_ITEMS + signal, k] = world.item_signals[item, signal]
            for column in range(_SUMS):
                found[_SUMMED + column, k] = sums[item, column]
        for item in summed:
            for column in range(_SUMS + 1):
                sums[item, column] = 0
        reached[-1] = 0
        if stop > start:
            nearest, near = found[_NEAREST, start:stop], found[_NEAR, start:stop]
            _compare_with_own(directions, own, row, items[start:stop], nearest, near)
            for signal in range(len(SIGNALS)):
                values = found[signal, start:stop]
                if signal >= _SUMMED and signal != _NEAREST:
                    _relative(values)
                values -= values[0]  # so that a constant signal becomes exactly 0
                values -= values.mean()
    return starts, items[: starts[-1]], found[:, : starts[-1]]


@njit(nogil=True, cache=CACHE)
def in_model_units(best: Rows, candidates: Rows) -> tuple[Ints, Floats]:
    """Put each row's blended scores on the model's scale, and return its items best first.

    The scale is the line that best predicts the blended scores of `best`, which start each row of
    the candidates, from the model's. An item that is no candidate can then keep the model's score.
    """
    items, scores = np.empty_like(candidates.columns), np.empty_like(candidates.values)
    for row in range(len(candidates.starts) - 1):
        own = slice(candidates.starts[row], candidates.starts[row + 1])
        model, blended = (
            best.values[best.starts[row] : best.starts[row + 1]],
            candidates.values[own],
        )
        if len(model):
            mean, shared = model.mean(), blended[: len(model)]
            x, y = model - mean, shared - shared.mean()
            xx, xy, yy = (x * x).sum(), (x * y).sum(), (y * y).sum()
            slope = max(xy / xx, _LEAST_CORRELATION * np.sqrt(yy / xx)) if xx * yy > 0 else 1.0
            blended = mean + (blended - shared.mean()) / np.float32(slope)
        order = np.argsort(-blended, kind="mergesort")
        items[own], scores[own] = candidates.columns[own][order], blended[order]
    return items, scores
