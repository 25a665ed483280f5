"""Ranking by a point's scores, be they a model's or another system's."""

from pathlib import Path

import numpy as np

from stepout.arrays import Ints, Sparse
from stepout.atomic import read_json
from stepout.data.known import Known
from stepout.models import baselines
from stepout.models.vectors import Vectors
from stepout.ranking.lists import Lists
from stepout.ranking.rescored import Rescored, before_rescoring
from stepout.ranking.scores import Scores, ranked
from stepout.runs.blends import load_rescored
from stepout.runs.folder import Folder
from stepout.runs.known import among_all, among_known, load_known, rows_among_known
from stepout.runs.store import load_arrays, load_matrix, load_vectors
from stepout.settings.points import BLEND, GIVEN, Point

_SPARE_PLACES = 3


def scores_file(folder: Folder, point: Point) -> Path:
    """Return the file that a point's lists are made from."""
    if point.rerank:
        return folder.reranked(point.base.name)
    if point.is_trained:
        return folder.model(point.name)
    files = {BLEND: folder.rescored(point.name), GIVEN: folder.candidates}
    return (files | {"knn": folder.knn, "recent": folder.recent}).get(
        point.model, folder.split_facts
    )


def scores_files(folder: Folder, point: Point) -> list[Path]:
    """Return that file, and those of the scores that it overrides."""
    files = [scores_file(folder, point)]
    if point.model == BLEND and not point.rerank:
        return [*files, folder.training(point.name), scores_file(folder, point.source)]
    return files + [folder.recent] * (point.model == "knn")


def point_scores(folder: Folder, point: Point) -> Scores:
    """Return the scores of a point's evaluated lists."""
    if point.model == BLEND:
        source = Point(**read_json(folder.training(point.base.name))["source"])
        return load_rescored(folder.rescored(point.base.name), model_scores(folder, source))
    if point.model == "knn":
        return load_rescored(folder.knn, model_scores(folder, Point("recent")))
    return model_scores(folder, point)


def validation_scores(folder: Folder, point: Point, scores: Scores) -> Scores:
    """Return the scores of a point's validation lists, given those of its evaluated lists.

    Only a blend's differ, for it scores a validation user by weights that others have fitted.
    """
    if point.model != BLEND:
        return scores
    return load_rescored(folder.rescored(point.base.name), before_rescoring(scores), "valid")


def model_scores(folder: Folder, point: Point) -> Vectors | Lists:
    """Return the scores of a point that overrides no other's."""
    if point.model == "popular":
        return baselines.popular(load_matrix(folder.train))
    if point.model == "recent":
        scores = load_arrays(folder.recent)["scores"]
        return baselines.same_for_all(scores, len(load_known(folder).users))
    if point.model == "random":
        drawn = baselines.random(load_matrix(folder.train).shape, point.seed or 0)
        # The first run folders do not record who is known.
        return _known_first(drawn, load_known(folder)) if folder.known.exists() else drawn
    if point.model == GIVEN:
        return Lists(**load_arrays(folder.candidates))
    return load_vectors(folder.model(point.base.name))


def _known_first(drawn: Vectors, known: Known) -> Vectors:
    """Deal random rows to the known users and items first, so that no other shifts theirs."""
    users, items = (np.argsort(~side, stable=True).argsort() for side in (known.users, known.items))
    return Vectors(drawn.users[users], drawn.items[items])


def known_scores(scores: Scores, known: Known) -> Scores:
    """Cut scores down to the known users and items."""
    if isinstance(scores, Rescored):
        vectors, rows = _known_vectors(scores.vectors, known), scores.candidates
        return Rescored(vectors, rows_among_known(rows, known), scores.bounds[known.users])
    return known_model(scores, known)


def known_model(scores: Vectors | Lists, known: Known) -> Vectors | Lists:
    return (
        among_known(scores, known) if isinstance(scores, Lists) else _known_vectors(scores, known)
    )


def _known_vectors(vectors: Vectors, known: Known) -> Vectors:
    return Vectors(vectors.users[known.users], vectors.items[known.items])


def served_model(folder: Folder) -> Vectors | Lists:
    """Return the refitted model, or the candidates of a run that re-ranks another system's."""
    given = Lists(**load_arrays(folder.candidates))
    return given if len(given.users) else load_vectors(folder.served_model)


def served_scores(folder: Folder) -> Scores:
    """Return the served model's scores, blended if the chosen point is."""
    model = served_model(folder)
    is_blended = read_json(folder.serving).get("blend")
    return load_rescored(folder.served_rescored, model) if is_blended else model


def evaluated(
    scores: Scores,
    known: Known,
    excluded_pairs: Sparse,
    n: int,
    users: Ints | None = None,
    device: str = "cpu",
) -> Lists:
    """Rank as `ranked` does, but no item that only the test part names, for nothing knew of it."""
    every_user = known.with_every_user()
    lists = ranked(
        known_scores(scores, every_user), every_user.pairs(excluded_pairs), n, users, device=device
    )
    return among_all(lists, every_user)


def evaluated_and_validated(
    scores: Scores, known: Known, in_training: Sparse, excluded_pairs: Sparse, n: int, device: str
) -> tuple[Lists, Lists]:
    """Rank without the `excluded_pairs`, and without those `in_training`, which are most of them.

    The two differ little, so slightly longer lists of the second give nearly all of the first.
    """
    longer = evaluated(scores, known, in_training, n + _SPARE_PLACES, device=device)
    is_excluded = longer.among(excluded_pairs)
    is_short = np.bincount(longer.users[is_excluded], minlength=len(known.users)) > _SPARE_PLACES
    lists = longer.where(~is_excluded & ~is_short[longer.users]).cut(n)
    if is_short.any():
        short = np.flatnonzero(is_short)
        lists = lists.followed_by(evaluated(scores, known, excluded_pairs, n, short, device))
    return lists, longer.cut(n)
