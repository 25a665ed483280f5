"""Exact top-N lists, in memory that does not grow with users × items."""

import numpy as np

from stepout.arrays import Ints, Sparse
from stepout.data.network import row_sizes
from stepout.kernels.best import best_items
from stepout.models.vectors import Vectors
from stepout.progress import progress
from stepout.ranking.lists import Lists
from stepout.seeds import stream


def top_n(
    vectors: Vectors,
    excluded_pairs: Sparse,
    n: int,
    users: Ints | None = None,
    excluded_items: Ints | None = None,
    device: str = "cpu",
) -> Lists:
    """Return the n best items of each of `users` (default: all) outside `excluded_pairs`.

    Nobody gets the `excluded_items`. A user with fewer than n items left gets a shorter list.
    """
    if users is None:
        users = np.arange(len(vectors.users))
    order = order_of_ties(len(vectors.items))
    if excluded_items is not None:
        order = order[~np.isin(order, excluded_items)]
    order = _within_reach(vectors, order, n + int(row_sizes(excluded_pairs).max(initial=0)))
    n = min(n, len(order))
    if n == 0:
        return Lists.of_rows(users[:0], np.zeros((0, 0), np.int32), np.zeros((0, 0), np.float32))
    sides, excluded = (vectors.users[users], vectors.items[order]), excluded_pairs[users][:, order]
    with progress(f"top {n}", len(users), "user") as bar:
        if device == "cpu":
            items, scores = best_items(*sides, excluded, n, bar.update)
        else:
            from stepout.ranking.on_torch import best_items_on

            items, scores = best_items_on(device, *sides, excluded, n, bar.update)
    return Lists.of_rows(users, np.r_[order, np.int32(-1)][items], scores)


def _within_reach(vectors: Vectors, order: Ints, depth: int) -> Ints:
    """Where all users share one score for each item, keep the items that a list could reach."""
    if vectors.users.shape[1] > 1 or depth >= len(order) or not (vectors.users == 1).all():
        return order
    return order[np.sort(np.argsort(-vectors.items[order, 0], stable=True)[:depth])]


def order_of_ties(count: int) -> Ints:
    """Shuffle the items. Ids may follow age or popularity, and a flat score must not look good."""
    return stream(0, "ties").permutation(count).astype(np.int32)
