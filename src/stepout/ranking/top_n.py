"""Exact top-N lists, in memory that does not grow with users × items."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg  # noqa: F401  # the kernel's BLAS must be loaded before its threads can be limited
from threadpoolctl import threadpool_limits

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import indicator
from stepout.kernels.selection import best_items
from stepout.models.vectors import Vectors
from stepout.seeds import stream


@dataclass(frozen=True)
class Lists:
    """One entry per recommendation. A user's entries are together, best first."""

    users: Ints
    items: Ints
    ranks: Ints
    """From 1."""
    scores: Floats

    def matrix(self, shape: tuple[int, int]) -> Sparse:
        return indicator(self.users, self.items, shape)


def top_n(
    vectors: Vectors, barred: Sparse, n: int, users: Ints | None = None, closed: Ints | None = None
) -> Lists:
    """The n best items of each of `users` (default: all), without those in their row of `barred`.

    Nobody gets the `closed` items. A user with fewer than n items left gets a shorter list.
    """
    if users is None:
        users = np.arange(len(vectors.users))
    # Ids often follow age or popularity, so ties go by a shuffle: a flat score must not look good.
    order = stream(0, "ties").permutation(len(vectors.items))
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
    row, slot = np.nonzero(items >= 0)
    return Lists(users[row], items[row, slot], slot + 1, scores[row, slot])
