"""Finding many users' best items exactly, while giving few items a true score.

Every pair first gets a rough score, from both vectors rounded to bytes. Its error has a bound, so
an item whose rough score lies far under a user's n-th best cannot be in their list. The others are
the user's shortlist, and only they are scored in floats. A shortlist is held as keys.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from stepout.arrays import Bools, Floats, Int, Ints, Sparse
from stepout.kernels.byte_lanes import (
    BYTE_LANES,
    LARGEST_CODE,
    add_pair_products,
    first_lane,
    lanes_above,
    load_row,
    repeat,
    store_row,
)
from stepout.kernels.caching import CACHE
from stepout.kernels.keys import as_whole, key_of, position_of, score_of, sort_places
from stepout.kernels.layout import aligned_empty
from stepout.kernels.selection import true_scores
from stepout.kernels.threads import in_blocks
from stepout.kernels.walks import Rows

_TILE = 4
_TOP = 2**15 - 1
"""No rough score reaches ± this, so it is the floor of a user who collects nothing."""
# A shortlist has room for so many times the items that it must hold, and so many more.
_ROOM_EACH, _SPARE_ROOM = 12, 1024
# In wider vectors, the rounding errors alone would fill the 16 bits.
_WIDEST = 4096
_FLOAT32 = np.finfo(np.float32)


class _Users(NamedTuple):
    """These are some users' rounded vectors. Their rows are padded to whole tiles."""

    weights: Ints
    """Each entry holds two adjacent codes, twice."""
    offsets: Ints
    """A sum starts from this, which cancels the shift that makes the items' codes unsigned."""
    slack: Ints
    """An item whose rough score is so much under another's has a lower true score."""
    floors: Ints
    """The user collects the items whose rough score is above this."""


class RoundedItems:
    """These are the items' vectors in bytes, at scales that suit some users' vectors."""

    @staticmethod
    def can_serve(users: Floats, items: Floats, n: int) -> bool:
        """Return whether these vectors can be rounded, and n items are few enough among them."""
        fits = items.shape[1] <= _WIDEST and _ROOM_EACH * n <= len(items)
        return fits and all(np.isfinite([side.min(), side.max()]).all() for side in (users, items))

    def __init__(self, users: Floats, items: Floats) -> None:
        low, high = items.min(axis=0).astype(float), items.max(axis=0).astype(float)
        self._items, self._largest = items, np.maximum(high, -low)
        # Moving all items alike changes no user's order, and neither does moving a factor from a
        # column of the users to that of the items. Rounding costs least if both are equally wide.
        centre, radius = (low + high) / 2, (high - low) / 2
        of_users = np.maximum(users.max(axis=0), -users.min(axis=0))
        widths = np.sqrt(radius * of_users)
        scales = widths / np.where(radius > 0, radius, 1)

        def longest(rows: slice) -> float:
            return float(_lengths((items[rows] - centre) * scales).max())

        length = max(in_blocks(longest, len(items)))
        unit = max(length / _TOP**0.5, widths.max() / LARGEST_CODE) or 1.0
        self._user_scales = unit * widths / np.where(of_users > 0, of_users, 1)
        # Row k of a panel holds the k-th pair of codes of BYTE_LANES items.
        n_panels, n_pairs = -(-len(items) // BYTE_LANES), -(-items.shape[1] // 2)
        self._panels = aligned_empty(n_panels * n_pairs, BYTE_LANES // 2).view(np.int16)

        def fill(rows: slice) -> float:
            exact = (items[rows] - centre) * (scales / unit)
            codes = np.rint(exact)
            pairs = _in_pairs(codes + LARGEST_CODE, BYTE_LANES).reshape(-1, BYTE_LANES, n_pairs)
            panels = self._panels.reshape(n_panels, n_pairs, BYTE_LANES)
            panels[rows.start // BYTE_LANES :][: len(pairs)] = pairs.swapaxes(1, 2)
            return float(_lengths(exact - codes).max())

        self._length, self._error = length / unit, max(in_blocks(fill, len(items)))

    def best(self, users: Floats, excluded: Sparse, n: int) -> tuple[Ints, Floats, Bools]:
        """Return what `best_items` does, and which of its rows are valid.

        The others are of users who need too many items, or to whom too many look alike.
        """
        # Should all of a user's excluded items be among their best, n are still left.
        depths = n + np.diff(excluded.indptr).astype(np.int64)
        rounded = self._rounded(users)
        is_long = _ROOM_EACH * depths > len(self._items)
        rounded.floors[: len(users)][is_long] = _TOP
        starts = np.r_[0, np.where(is_long, 0, _ROOM_EACH * depths + _SPARE_ROOM).cumsum()]
        keys, stops = np.empty(starts[-1], np.int64), starts[:-1].copy()
        _collect(rounded, self._panels, len(self._items), depths, keys, starts, stops)

        best, scores = np.empty((len(users), n), np.int32), np.empty((len(users), n), np.float32)
        _keep_best(users, self._items, Rows.of(excluded), keys, starts, stops, best, scores)
        return best, scores, stops > starts[:-1]

    def _rounded(self, users: Floats) -> _Users:
        """Round each user's vector at the finest scale that keeps their rough scores in 16 bits."""
        exact, width = users * self._user_scales, users.shape[1]
        longest = (_TOP - 1) / max(self._length + self._error, 1) - width**0.5 / 2
        units = np.maximum(_lengths(exact) / longest, np.abs(exact).max(axis=1) / LARGEST_CODE)
        is_flat = units == 0
        units[is_flat] = 1
        exact /= units[:, None]
        codes = np.rint(exact)
        # By Cauchy and Schwarz, u·v differs from ũ·ṽ by at most |ũ||v − ṽ| + |u − ũ||v|.
        errors = _lengths(codes) * self._error + _lengths(exact - codes) * self._length
        # The true score is rounded too, at each of its terms.
        largest = np.abs(users) @ self._largest
        errors += width * _FLOAT32.eps * (largest + _FLOAT32.tiny) / units
        is_hopeless = is_flat | (2 * errors >= _TOP - 2) | (largest > _FLOAT32.max / 2)

        weights = _in_pairs(codes, _TILE).repeat(2, axis=1).view(np.int32)
        offsets, slack, floors = np.full((3, len(weights)), _TOP, np.int16)
        offsets[: len(users)] = (-LARGEST_CODE * codes.sum(axis=1)).astype(np.int64)
        slack[: len(users)] = np.where(is_hopeless, 0, 2 * errors + 2)
        floors[: len(users)] = np.where(is_hopeless, _TOP, -_TOP)
        return _Users(weights, offsets, slack, floors)


def _lengths(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def _in_pairs(codes: Floats, multiple: int) -> Ints:
    """Pack two codes into each 16 bits, and append rows up to a multiple of this many."""
    count, width = codes.shape
    packed = np.zeros((count + -count % multiple, width + width % 2), np.uint8)
    packed[:count, :width] = codes.astype(np.int16)
    return packed.view(np.int16)


@njit(inline="always")
def _note(sums: Any, user: int, floors: Ints, rough: Ints, hits: Ints, count: int) -> Any:
    """Append a user's rough scores to `rough` and `hits` if any is above their floor.

    A branch here could not be predicted, so all is written, and only the count depends on it.
    """
    lanes = lanes_above(sums, floors[np.uint64(user)])
    store_row(rough, count, sums)
    hits[np.uint64(count), 0], hits[np.uint64(count), 1] = user, lanes
    return count + (lanes != 0)


@njit(nogil=True, cache=CACHE)
def _score_panel(users: _Users, panels: Ints, panel: int, rough: Ints, hits: Ints) -> int:
    """Give all users their rough scores of a panel's items, and return the number of `hits`.

    A hit is a user and the lanes in which they are above their floor. `rough` has its scores.
    """
    weights, offsets, _, floors = users
    count, n_pairs = 0, weights.shape[1]
    for user in range(0, len(weights), _TILE):
        p, q, r, s = np.uint64(user), np.uint64(user + 1), np.uint64(user + 2), np.uint64(user + 3)
        a, b, c, d = repeat(offsets[p]), repeat(offsets[q]), repeat(offsets[r]), repeat(offsets[s])
        for k in range(np.uint64(n_pairs)):
            pairs = load_row(panels, panel * n_pairs + np.int64(k))
            a = add_pair_products(a, pairs, weights[p, k])
            b = add_pair_products(b, pairs, weights[q, k])
            c = add_pair_products(c, pairs, weights[r, k])
            d = add_pair_products(d, pairs, weights[s, k])
        count = _note(a, user, floors, rough, hits, count)
        count = _note(b, user + 1, floors, rough, hits, count)
        count = _note(c, user + 2, floors, rough, hits, count)
        count = _note(d, user + 3, floors, rough, hits, count)
    return count


@njit(nogil=True, cache=CACHE)
def _collect(
    users: _Users, panels: Ints, n_items: int, depths: Ints, keys: Ints, starts: Ints, stops: Ints
) -> None:
    """Fill keys[starts[u] : stops[u]] with all that may be among the depths[u] best items of u.

    Each time that the items seen have doubled, the floors rise. They anticipate the rest: if the
    items are shuffled, a tenth of them holds about a tenth of a user's best. The end shows whether
    a floor rose too far. That user's shortlist is left empty, as is one that ran out of room.
    """
    rough = np.empty((len(users.floors), BYTE_LANES), np.int16)
    hits, floors = np.empty((len(users.floors), 2), np.int64), users.floors
    n_panels, next_rise = -(-n_items // BYTE_LANES), 1
    for panel in range(n_panels):
        for hit in range(_score_panel(users, panels, panel, rough, hits)):
            user, lanes = np.uint64(hits[hit, 0]), hits[hit, 1]
            stop = stops[user]
            if stop + BYTE_LANES > starts[user + np.uint64(1)]:
                stops[user], floors[user] = starts[user], _TOP
                continue
            while lanes:
                lane, lanes = first_lane(lanes), lanes & (lanes - 1)
                item = panel * BYTE_LANES + lane
                keys[np.uint64(stop)] = key_of(rough[hit, np.uint64(lane)], item)
                stop += item < n_items
            stops[user] = stop

        is_last = panel + 1 == n_panels
        if panel + 1 == next_rise or is_last:
            next_rise *= 2
            for row in range(len(depths)):
                expected = depths[row] * (panel + 1) / n_panels
                rank = min(depths[row], int(expected + 4 * expected**0.5 + 6))
                kept = _raise_floor(users, row, keys[starts[row] : stops[row]], rank)
                if kept or is_last:
                    stops[row] = starts[row] + kept


@njit(nogil=True, cache=CACHE)
def _raise_floor(users: _Users, user: int, keys: Ints, rank: int) -> Int:
    """Raise a user's floor to the slack under their key of this rank, and drop the keys below.

    Returns how many are left at the front, or 0 if that would lower the floor.
    """
    if len(keys) < rank:
        return 0
    sort_places(keys, rank - 1, rank)
    floor = max((keys[rank - 1] >> 32) - users.slack[user], -_TOP)
    if floor < users.floors[user]:
        return 0
    users.floors[user], kept = floor, np.uint64(0)
    for k in range(len(keys)):
        key = keys[kept] = keys[k]
        kept += np.uint64(key >> 32 > floor)
    return np.int64(kept)


@njit(nogil=True, cache=CACHE)
def _keep_best(
    users: Floats,
    items: Floats,
    excluded: Rows,
    keys: Ints,
    starts: Ints,
    stops: Ints,
    best: Ints,
    scores: Floats,
) -> None:
    """Give each shortlist its true scores, and write its best allowed items to a row of `best`."""
    excluded_for = np.zeros(len(items), np.int32)
    for user in range(len(users)):
        own = keys[starts[user] : stops[user]]
        for k in range(excluded.starts[user], excluded.starts[user + 1]):
            excluded_for[excluded.columns[k]] = user + 1
        listed, count = np.empty(len(own), np.int32), 0
        for k in range(len(own)):
            item = listed[count] = position_of(own[k])
            count += excluded_for[item] != user + 1
        found = true_scores(users[user], items, listed[:count])
        for k in range(count):
            own[k] = key_of(as_whole(found[k]), listed[k])
        sort_places(own[:count], np.int64(0), best.shape[1])
        for k in range(min(count, best.shape[1])):
            best[user, k], scores[user, k] = position_of(own[k]), score_of(own[k])
