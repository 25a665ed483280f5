"""The product of a vector with the adjacency matrix of users and items, which is never built."""

import numpy as np
from numba import njit

from stepout.arrays import Floats, Ints
from stepout.kernels.caching import CACHE


@njit(nogil=True, cache=CACHE)
def add_neighbours(
    link_starts: Ints, friends: Ints, pair_starts: Ints, items: Ints, x: Floats, sums: Floats
) -> None:
    """Add to each node's sum the x of its neighbours. The nodes are the users, and then the items.

    The links and the users × items pairs are each given by their CSR arrays.
    """
    n_users = len(pair_starts) - 1
    of_items, sums_of_items = x[n_users:], sums[n_users:]
    for user in range(n_users):
        own, from_friends, from_items = x[user], 0.0, 0.0
        # An unsigned index spares numba's test for a negative one.
        for k in range(np.uint64(link_starts[user]), np.uint64(link_starts[user + 1])):
            from_friends += x[np.uint32(friends[k])]
        for k in range(np.uint64(pair_starts[user]), np.uint64(pair_starts[user + 1])):
            item = np.uint32(items[k])
            from_items += of_items[item]
            sums_of_items[item] += own
        sums[user] += from_friends + from_items
