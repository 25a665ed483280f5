"""Ranking by scores, be they a model's or another system's."""

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.models.vectors import Vectors
from stepout.ranking.lists import Lists
from stepout.ranking.rescored import Rescored
from stepout.ranking.top_n import top_n

_PAIRS_AT_ONCE = 65_536

Scores = Vectors | Rescored | Lists
"""The first two score every pair, and lists only some candidates."""


def scores_of_pairs(scores: Scores, users: Ints, items: Ints, shape: tuple[int, int]) -> Floats:
    """Return each pair's score, or NaN if it is not among the candidates."""
    if isinstance(scores, Lists):
        listed = scores.users.astype(np.int64) * shape[1] + scores.items
        wanted, order = users.astype(np.int64) * shape[1] + items, listed.argsort()
        at = order[np.searchsorted(listed, wanted, sorter=order).clip(max=len(order) - 1)]
        return np.where(listed[at] == wanted, scores.scores[at], np.nan)
    if isinstance(scores, Rescored):
        of_model = scores_of_pairs(scores.vectors, users, items, shape)
        return scores.overriding(users, np.arange(len(users) + 1), items, of_model)
    found = np.empty(len(users), np.float32)
    for start in range(0, len(users), _PAIRS_AT_ONCE):
        block = slice(start, start + _PAIRS_AT_ONCE)
        found[block] = np.vecdot(scores.users[users[block]], scores.items[items[block]])
    return found


def ranked(
    scores: Scores,
    excluded_pairs: Sparse,
    n: int,
    users: Ints | None = None,
    excluded_items: Ints | None = None,
    device: str = "cpu",
) -> Lists:
    """Rank as `top_n` does, by any kind of scores."""
    if isinstance(scores, Vectors):
        return top_n(scores, excluded_pairs, n, users, excluded_items, device)
    if isinstance(scores, Rescored):
        return scores.top_n(excluded_pairs, n, users, excluded_items, device)
    allowed = ~scores.among(excluded_pairs) & ~np.isin(
        scores.items, [] if excluded_items is None else excluded_items
    )
    lists = scores.where(allowed).cut(n)
    return lists if users is None else lists.of_users(users)
