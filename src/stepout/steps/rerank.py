"""Re-rank one plain point's candidates into a curve of points."""

import math
from dataclasses import asdict

import numpy as np

from stepout.arrays import Sparse
from stepout.data.known import Known
from stepout.errors import InputError, SettingsError
from stepout.machine import use_threads
from stepout.metrics.accuracy import users_with_items
from stepout.metrics.cost import CostEstimator
from stepout.ranking.cap import share_out
from stepout.ranking.curve import curve
from stepout.ranking.lists import Lists
from stepout.ranking.scores import Scores, scores_of_pairs
from stepout.ranking.setup import candidates, reranker, to_store
from stepout.ranking.stored_rule import for_everyone
from stepout.runs.folder import Folder
from stepout.runs.known import among_all, known_graph, load_excluded_pairs, load_known
from stepout.runs.live import rule_arrays
from stepout.runs.scoring import known_scores, point_scores, scores_files, validation_scores
from stepout.runs.store import load_base_graph, load_matrix, save_arrays
from stepout.settings.points import Point, points_to_rerank
from stepout.settings.schema import Settings
from stepout.steps import PerPoint, Step


def run(settings: Settings, folder: Folder, point: Point) -> None:
    use_threads(settings.threads)
    known, for_all = load_known(folder), point_scores(folder, point)
    base, scores = known_graph(load_base_graph(folder), known), known_scores(for_all, known)
    in_training, excluded_pairs = load_excluded_pairs(folder)
    valid = known.pairs(load_matrix(folder.valid))
    pool = candidates(settings, scores, base, known.pairs(excluded_pairs))
    if pool.pairs.nnz == 0:
        raise InputError("Every candidate is an item that its user already has.")
    wanted, n = settings.rerank, settings.evaluation.n
    ranker = reranker(settings, pool, base, wanted.cap)
    if missing := ranker.emptied(ranker.start).sum():
        raise SettingsError(
            f"rerank.cap={wanted.cap} is too tight for the candidates: {missing:,} places "
            "in the lists would stay empty. Raise it, or rerank.candidates."
        )
    valid_scores = known_scores(validation_scores(folder, point, for_all), known)
    valid_pool = candidates(
        settings, valid_scores, base, known.pairs(in_training), users_with_items(valid)
    )
    estimate, budget = CostEstimator(ranker, valid_pool, valid), 1 - settings.choose.keep_ndcg
    points = curve(ranker, estimate, wanted.points, budget, wanted.max_cost)

    cap = ranker.max_users / valid.shape[0]
    arrays: dict[str, object] = {}
    for position, (reranked, cost) in enumerate(points, 1):
        strength, picks, rule = reranked
        own: dict[str, object] = {
            "strength": strength,
            "cost": cost.share,
            "cost_error": cost.error,
        }
        shown = among_all(pool.lists(picks), known)
        shown = _with_test_only_users(shown, for_all, known, excluded_pairs, cap, n)
        on_valid = among_all(valid_pool.lists(rule.picks(valid_pool, n, ranker.keep)), known)
        for part, lists in (("lists", shown), ("valid", on_valid)):
            own |= {f"{part} {name}": array for name, array in asdict(lists).items()}
        own |= rule_arrays(for_everyone(to_store(settings, scores, ranker, reranked), known))
        arrays |= {f"{position} {name}": value for name, value in own.items()}
    save_arrays(folder.reranked(point.name), cap=cap, **arrays)


def _with_test_only_users(
    lists: Lists, scores: Scores, known: Known, excluded_pairs: Sparse, cap: float, n: int
) -> Lists:
    """Give them the popular items, as far as the others' lists leave room under the cap."""
    users = np.flatnonzero(~known.users)
    if len(users) == 0 or isinstance(scores, Lists):
        return lists
    max_users = math.floor(cap * len(known.users) + 1e-9)
    room = (max_users - np.bincount(lists.items, minlength=len(known.items))) * known.items
    items = np.arange(len(room))
    alike = scores_of_pairs(scores, np.full_like(items, users[0]), items, excluded_pairs.shape)
    return lists.followed_by(share_out(alike, room, excluded_pairs, users, n))


STEP = Step(
    run,
    settings=("rerank", "choose.keep_ndcg", "evaluation.n", "device"),
    reads=lambda f: [*f.base_graph, *f.evaluation_exclusions, f.known, f.code("rerank")],
    per_point=PerPoint(
        points_to_rerank, scores_files, writes=lambda f, point: [f.reranked(point)], most_reads=3
    ),
)
