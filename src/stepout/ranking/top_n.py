"""Exact top-N lists, in memory that does not grow with users × items."""

import numpy as np
import scipy.linalg  # noqa: F401  # the kernel's BLAS must be loaded before its threads can be limited
from threadpoolctl import threadpool_limits

from stepout.arrays import Ints, Sparse
from stepout.kernels.selection import best_items
from stepout.models.vectors import Vectors
from stepout.ranking.lists import Lists
from stepout.seeds import stream


def top_n(
    vectors: Vectors, barred: Sparse, n: int, users: Ints | None = None, closed: Ints | None = None
) -> Lists:
    """The n best items of each of `users` (default: all), without those in their row of `barred`.

    Nobody gets the `closed` items. A user with fewer than n items left gets a shorter list.
    """
    if users is None:
        users = np.arange(len(vectors.users))
    # Ids often follow age or popularity, so ties go by a shuffle: a flat score must not look good.
    order = stream(0, "ties").permutation(len(vectors.items)).astype(np.int32)
    if closed is not None:
        order = order[~np.isin(order, closed)]
    rows = barred[users].sorted_indices()
    with threadpool_limits(1, "blas"):  # the kernel spreads the blocks over the cores itself
        items, scores = best_items(
            vectors.users[users],
            vectors.items[order],
            order,
            rows.indptr,
            rows.indices,
            min(n, len(vectors.items)),
        )
    found = items >= 0
    ranks = np.broadcast_to(np.arange(1, items.shape[1] + 1, dtype=np.int32), items.shape)
    owners = users.astype(np.int32).repeat(found.sum(axis=1))
    return Lists(owners, order[items[found]], ranks[found], scores[found])
