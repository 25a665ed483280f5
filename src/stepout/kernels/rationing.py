"""Picking each user's best candidates when items have prices.

Which candidate wins is a branch that no processor can predict. So these loops compare whole
numbers without branching, which the compiler does for many at once.
"""

import numpy as np
from numba import njit

from stepout.arrays import Floats, Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.keys import as_whole, key_of, position_of

DECAY = 0.5
"""The chance of a hit falls about as this power of the rank, whatever the scale of the scores."""
SPAN = 10
"""The slope of a user's scores is measured over this ratio of ranks."""
_NO_KEY, _ABOVE_ALL_KEYS = np.iinfo(np.int64).min, np.iinfo(np.int64).max
# A vectorised loop does what is left over from a multiple of this length one by one.
_STRIDE = 32


@njit(nogil=True, cache=CACHE)
def pick(
    indptr: Ints,
    items: Ints,
    utility: Floats,
    prices: Floats,
    users: Ints,
    picks: Ints,
    shown: Ints,
    margins: Floats,
) -> None:
    """Fill these users' rows with their best candidates' positions and items, or with -1.

    A candidate is worth its utility less its item's price. A pick's margin is how much more it is
    worth than the user's best candidate that was not picked. Of equals the earlier wins.
    """
    n, longest = picks.shape[1], 0
    for user in users:
        longest = max(longest, indptr[user + 1] - indptr[user])
    values, keys = np.empty(longest + _STRIDE, np.float32), np.empty(longest + _STRIDE, np.int64)
    for user in users:
        start, size = indptr[user], indptr[user + 1] - indptr[user]
        padded_size = -(-size // _STRIDE) * _STRIDE
        for k in range(size):
            at = np.uint64(start + k)
            values[k] = utility[at] - prices[np.uint32(items[at])]
        # Kept apart from the look-ups above, this loop is vectorised.
        for k in range(padded_size):
            is_open = (k < size) & (values[k] > -np.inf)
            keys[k] = key_of(as_whole(values[k]), k) if is_open else _NO_KEY
        last = _ABOVE_ALL_KEYS
        for slot in range(n + 1):
            best = _NO_KEY
            for k in range(padded_size):
                best = max(best, keys[k] if keys[k] < last else _NO_KEY)
            last, position, item, worth = best, -1, -1, np.float32(-np.inf)
            if best != _NO_KEY:
                k = position_of(best)
                position, item, worth = start + k, items[start + k], values[k]
            if slot < n:
                picks[user, slot], shown[user, slot], margins[user, slot] = position, item, worth
        for slot in range(n):
            margins[user, slot] = abs(margins[user, slot] - worth)  # never -0.0


@njit(inline="always")
def _count_below(values: Ints, limit: int) -> int:
    count = 0
    for k in range(len(values)):
        count += values[k] < np.int32(limit)
    return count


@njit(cache=CACHE)
def _over_capacity(items: Ints, margins: Ints, capacity: Ints, highest: Ints) -> Ints:
    """Group the margins by crowded item, and keep the places of each group's least."""
    counts, ends = np.zeros(len(capacity), np.int32), np.empty(len(capacity), np.int32)
    for item in items:
        if item >= 0:
            counts[item] += 1
    total = 0
    for item in range(len(capacity)):
        is_crowded = counts[item] > capacity[item]
        ends[item] = total if is_crowded else -1
        total += counts[item] * is_crowded
    places, grouped = np.empty(total, np.int64), np.empty(total, np.int32)
    for place, item in enumerate(items):
        if item >= 0 and ends[item] >= 0:
            places[ends[item]], grouped[ends[item]] = place, margins[place]
            ends[item] += 1

    found = 0
    for item, end in enumerate(ends):
        if end < 0:
            continue
        start, excess = end - counts[item], counts[item] - capacity[item]
        own, limit = grouped[start:end], 0
        for bit in range(30, -1, -1):
            if _count_below(own, limit | 1 << bit) < excess:
                limit |= 1 << bit
        highest[item], ties = limit, excess - _count_below(own, limit)
        for k in range(start, end):
            is_tie = (grouped[k] == limit) & (ties > 0)
            places[found] = places[k]
            found += (grouped[k] < limit) | is_tie
            ties -= is_tie
    return places[:found]


def over_capacity(items: Ints, margins: Floats, capacity: Ints) -> tuple[Ints, Floats]:
    """Find the picks beyond each item's capacity, which are those of least margin.

    Returns them, as places in the flattened picks, and each item's largest margin among them. No
    margin is negative, so their bits order them, and that largest one is found bit by bit.
    """
    highest = np.zeros(len(capacity), np.float32)
    bits = margins.ravel().view(np.int32)
    return _over_capacity(items.ravel(), bits, capacity, highest.view(np.int32)), highest
