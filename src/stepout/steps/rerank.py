"""Re-rank one plain point's candidates into a curve of points."""

import math
from dataclasses import asdict

import numpy as np

from stepout.arrays import Sparse
from stepout.data.known import Known
from stepout.errors import InputError, SettingsError
from stepout.machine import use_threads
from stepout.metrics.accuracy import users_with_items
from stepout.models.vectors import Vectors
from stepout.ranking.cap import deal_out
from stepout.ranking.lists import Lists
from stepout.ranking.scores import Scores
from stepout.ranking.setup import candidates, reranker
from stepout.runs.folder import Folder
from stepout.runs.known import among_all, known_graph, load_barred, load_known
from stepout.runs.scoring import known_scores, point_scores, scores_file
from stepout.runs.store import load_base_graph, load_matrix, save_arrays
from stepout.settings.points import Point, points_to_rerank
from stepout.settings.schema import Settings
from stepout.steps import PerPoint, Step


def run(settings: Settings, folder: Folder, point: Point) -> None:
    use_threads(settings.threads)
    known, for_all = load_known(folder), point_scores(folder, point)
    base, scores = known_graph(load_base_graph(folder), known), known_scores(for_all, known)
    in_training, barred = load_barred(folder)
    valid = known.pairs(load_matrix(folder.valid))
    pool = candidates(settings, scores, base, known.pairs(barred))
    curve = reranker(settings, pool, base, settings.rerank.cap)
    if curve.candidates.pairs.nnz == 0:
        raise InputError("Every candidate is an item that its user already has.")
    if (missing := (curve.plain >= 0).sum() - len(curve.start.lists.items)) > 0:
        raise SettingsError(
            f"rerank.cap={settings.rerank.cap} is too tight for the candidates: {missing:,} places "
            "in the lists would stay empty. Raise it, or rerank.candidates."
        )
    judged = candidates(settings, scores, base, known.pairs(in_training), users_with_items(valid))

    points = curve.front(settings.rerank.points, settings.rerank.max_cost)
    cap = curve.most / valid.shape[0]
    arrays: dict[str, object] = {}
    for step, found in enumerate(points, 1):
        arrays |= {f"{step} strength": found.strength, f"{step} cost": found.cost}
        shown = among_all(found.lists, known)
        shown = _with_test_only_users(shown, for_all, known, barred, cap, settings.evaluation.n)
        for part, lists in (("lists", shown), ("valid", among_all(found.rule(judged), known))):
            arrays |= {f"{step} {part} {name}": array for name, array in asdict(lists).items()}
    save_arrays(folder.reranked(point.name), cap=cap, **arrays)


def _with_test_only_users(
    lists: Lists, scores: Scores, known: Known, barred: Sparse, cap: float, n: int
) -> Lists:
    """They get the popular items, as far as the others' lists leave room under the cap."""
    users = np.flatnonzero(~known.users)
    if len(users) == 0 or not isinstance(scores, Vectors):
        return lists
    most = math.floor(cap * len(known.users) + 1e-9)
    room = (most - np.bincount(lists.items, minlength=len(known.items))) * known.items
    return lists.joined(deal_out(scores.items @ scores.users[users[0]], room, barred, users, n))


STEP = Step(
    run,
    settings=("rerank", "evaluation.n", "device"),
    reads=lambda f: [*f.base_graph, *f.barred_in_evaluation, f.known, f.code("rerank")],
    per_point=PerPoint(points_to_rerank, scores_file, writes=lambda f, point: [f.reranked(point)]),
)
