"""Looking things up among each user's stored candidates."""

import numpy as np
from numba import njit

from stepout.arrays import Bools, Floats, Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.walks import Rows


@njit(nogil=True, cache=CACHE)
def first_allowed(
    candidates: Rows, users: Ints, excluded: Rows, is_allowed: Bools, n: int
) -> tuple[Ints, Floats]:
    """Return the items and scores of these users' first n allowed candidates, or -1 and -∞.

    `candidates` and `excluded` have a row for every user, and `is_allowed` a flag for every item.
    """
    items = np.full((len(users), n), -1, np.int32)
    scores = np.full((len(users), n), -np.inf, np.float32)
    excluded_for = np.zeros(len(is_allowed), np.int32)
    for row, user in enumerate(users):
        for k in range(excluded.starts[user], excluded.starts[user + 1]):
            excluded_for[excluded.columns[k]] = row + 1
        count = 0
        for k in range(candidates.starts[user], candidates.starts[user + 1]):
            item = candidates.columns[k]
            if count < n and is_allowed[item] and excluded_for[item] != row + 1:
                items[row, count], scores[row, count] = item, candidates.values[k]
                count += 1
    return items, scores


@njit(nogil=True, cache=CACHE)
def override(candidates: Rows, users: Ints, pairs: Rows, n_items: int) -> None:
    """Give each of the pairs that is a candidate its score. `pairs` has a row for each user."""
    positions = np.zeros(n_items, np.int32)
    for row, user in enumerate(users):
        start, stop = candidates.starts[user], candidates.starts[user + 1]
        if row == 0 or user != users[row - 1]:
            for k in range(start, stop):
                positions[candidates.columns[k]] = k
        for k in range(pairs.starts[row], pairs.starts[row + 1]):
            at = positions[pairs.columns[k]]
            if start <= at < stop and candidates.columns[at] == pairs.columns[k]:
                pairs.values[k] = candidates.values[at]
