"""Exact top-N lists, in memory that does not grow with users × items."""

from collections.abc import Callable
from functools import partial

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import row_sizes
from stepout.kernels.best import best_items
from stepout.models.vectors import Vectors
from stepout.progress import progress
from stepout.ranking.lists import Lists
from stepout.seeds import stream

_PAIRS_AT_ONCE = 2**30
_LEAST_USERS_AT_ONCE = 16_384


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
    catalogue, n = vectors.items[order], min(n, len(order))
    items, scores = np.empty((len(users), n), np.int32), np.empty((len(users), n), np.float32)
    size = max(_PAIRS_AT_ONCE // max(len(order), 1), _LEAST_USERS_AT_ONCE)
    with progress(f"top {n}", len(users), "user") as bar:
        for start in range(0, len(users) if n else 0, size):
            rows = slice(start, start + size)
            items[rows], scores[rows] = _kernel(device)(
                vectors.users[users[rows]], catalogue, order, excluded_pairs[users[rows]], n
            )
            bar.update(len(users[rows]))
    return Lists.of_rows(users, np.r_[order, np.int32(-1)][items], scores)


def _within_reach(vectors: Vectors, order: Ints, depth: int) -> Ints:
    """Where all users share one score for each item, keep the items that a list could reach."""
    if vectors.users.shape[1] > 1 or depth >= len(order) or not (vectors.users == 1).all():
        return order
    return order[np.sort(np.argsort(-vectors.items[order, 0], stable=True)[:depth])]


def order_of_ties(count: int) -> Ints:
    """Shuffle the items. Ids may follow age or popularity, and a flat score must not look good."""
    return stream(0, "ties").permutation(count).astype(np.int32)


def _kernel(device: str) -> Callable[[Floats, Floats, Ints, Sparse, int], tuple[Ints, Floats]]:
    if device == "cpu":
        return best_items
    from stepout.ranking.on_torch import best_items_on

    return partial(best_items_on, device)
