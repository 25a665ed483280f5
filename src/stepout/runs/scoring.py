"""Ranking by a point's scores, be they a model's or another system's."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from stepout.arrays import Ints, Sparse
from stepout.data.known import Known
from stepout.models import baselines
from stepout.models.vectors import Vectors
from stepout.ranking.lists import Lists
from stepout.ranking.scores import Scores, ranked
from stepout.runs.folder import Folder
from stepout.runs.known import among_all, among_known, load_known
from stepout.runs.store import load_arrays, load_matrix, load_vectors
from stepout.settings.points import GIVEN, Point


def scores_file(folder: Folder, point: Point) -> Path:
    """Return the file that a point's lists are made from."""
    if point.rerank:
        return folder.reranked(point.base.name)
    if point.is_trained:
        return folder.model(point.name)
    return folder.candidates if point.model == GIVEN else folder.split_facts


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
    return load_vectors(folder.model(point.base.name))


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


def evaluated(
    scores: Scores,
    known: Known,
    excluded_pairs: Sparse,
    n: int,
    users: Ints | None = None,
    device: str = "cpu",
) -> Lists:
    """Rank as `ranked` does, but no item that only the test part names, for nothing knew of it."""
    every_user = replace(known, users=np.ones_like(known.users))
    lists = ranked(
        known_scores(scores, every_user), every_user.pairs(excluded_pairs), n, users, device=device
    )
    return among_all(lists, every_user)
