"""Ranking by a point's scores, be they a model's or another system's."""

from dataclasses import replace

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.known import Known
from stepout.folder import Folder
from stepout.models import baselines
from stepout.models.vectors import Vectors
from stepout.points import GIVEN, Point
from stepout.ranking.lists import Lists
from stepout.ranking.top_n import top_n
from stepout.steps.known import among_all, among_known, load_known
from stepout.steps.store import load_arrays, load_matrix, load_vectors

_PAIRS_AT_ONCE = 65_536

Scores = Vectors | Lists
"""Of every pair, or of some candidates."""


def point_scores(folder: Folder, point: Point) -> Scores:
    """As the point is evaluated."""
    if point.model == "popular":
        return baselines.popular(load_matrix(folder.train))
    if point.model == "random":
        drawn = baselines.random(load_matrix(folder.train).shape, point.seed or 0)
        # The first run folders do not record who is known.
        return known_first(drawn, load_known(folder)) if folder.known.exists() else drawn
    if point.model == GIVEN:
        return Lists(**load_arrays(folder.candidates))
    return load_vectors(folder.model(point.beneath.name))


def known_first(drawn: Vectors, known: Known) -> Vectors:
    """Deal random rows to the known users and items first, so that no other shifts theirs."""
    users, items = (np.argsort(~side, stable=True).argsort() for side in (known.users, known.items))
    return Vectors(drawn.users[users], drawn.items[items])


def known_scores(scores: Scores, known: Known) -> Scores:
    if isinstance(scores, Lists):
        return among_known(scores, known)
    return Vectors(scores.users[known.users], scores.items[known.items])


def served_scores(folder: Folder, given: bool) -> Scores:
    return point_scores(folder, Point(GIVEN)) if given else load_vectors(folder.served_model)


def scores_of_pairs(scores: Scores, users: Ints, items: Ints, shape: tuple[int, int]) -> Floats:
    """NaN for a pair that is not among the candidates."""
    if isinstance(scores, Lists):
        listed = scores.users.astype(np.int64) * shape[1] + scores.items
        wanted, order = users.astype(np.int64) * shape[1] + items, listed.argsort()
        at = order[np.searchsorted(listed, wanted, sorter=order).clip(max=len(order) - 1)]
        return np.where(listed[at] == wanted, scores.scores[at], np.nan)
    found = np.empty(len(users), np.float32)
    for start in range(0, len(users), _PAIRS_AT_ONCE):
        block = slice(start, start + _PAIRS_AT_ONCE)
        found[block] = np.vecdot(scores.users[users[block]], scores.items[items[block]])
    return found


def evaluated(
    scores: Scores,
    known: Known,
    barred: Sparse,
    n: int,
    users: Ints | None = None,
    device: str = "cpu",
) -> Lists:
    """Rank as `ranked` does, but no item that only the test part names, for nothing knew of it."""
    every_user = replace(known, users=np.ones_like(known.users))
    lists = ranked(
        known_scores(scores, every_user), every_user.pairs(barred), n, users, device=device
    )
    return among_all(lists, every_user)


def ranked(
    scores: Scores,
    barred: Sparse,
    n: int,
    users: Ints | None = None,
    closed: Ints | None = None,
    device: str = "cpu",
) -> Lists:
    """As `top_n`, for either kind of scores."""
    if isinstance(scores, Vectors):
        return top_n(scores, barred, n, users, closed, device)
    allowed = ~scores.among(barred) & ~np.isin(scores.items, [] if closed is None else closed)
    lists = scores.where(allowed)
    lists = lists.where(lists.ranks <= n)
    return lists if users is None else lists.of_users(users)
