"""Re-rank one plain point's candidates into a curve of points."""

from dataclasses import asdict

import numpy as np

from stepout.arrays import Ints, Sparse
from stepout.config import Settings
from stepout.data.network import union
from stepout.errors import InputError, SettingsError
from stepout.folder import Folder
from stepout.graph.base import BaseGraph
from stepout.metrics.accuracy import users_with_items
from stepout.models.vectors import Vectors
from stepout.points import Point
from stepout.ranking.candidates import Candidates, with_hubs
from stepout.ranking.gains import GAINS
from stepout.ranking.rerank import Reranker
from stepout.steps.machine import device, use_threads
from stepout.steps.scoring import Scores, point_scores, ranked
from stepout.steps.store import load_base_graph, load_matrix, save_arrays

_MOST_CANDIDATES = 100_000_000


def run(settings: Settings, folder: Folder, point: Point) -> None:
    use_threads(settings.threads)
    base, scores = load_base_graph(folder), point_scores(folder, point)
    valid, dislikes = load_matrix(folder.valid), load_matrix(folder.dislikes)
    known = union(base.train, dislikes)
    curve = reranker(
        settings, candidates(settings, scores, base, union(known, valid)), base, settings.rerank.cap
    )
    if curve.candidates.pairs.nnz == 0:
        raise InputError("Every candidate is an item that its user already has.")
    if (missing := (curve.plain >= 0).sum() - len(curve.start.lists.items)) > 0:
        raise SettingsError(
            f"rerank.cap={settings.rerank.cap} is too tight for the candidates: {missing:,} places "
            "in the lists would stay empty. Raise it, or rerank.candidates."
        )
    judged = candidates(settings, scores, base, known, users_with_items(valid))

    points = curve.front(settings.rerank.points, settings.rerank.max_cost)
    arrays: dict[str, object] = {}
    for step, found in enumerate(points, 1):
        arrays |= {f"{step} strength": found.strength, f"{step} cost": found.cost}
        for part, lists in (("lists", found.lists), ("valid", found.rule(judged))):
            arrays |= {f"{step} {part} {name}": array for name, array in asdict(lists).items()}
    cap = curve.most / valid.shape[0]
    save_arrays(folder.reranked(point.name), cap=cap, **arrays)


def candidates(
    settings: Settings,
    scores: Scores,
    base: BaseGraph,
    barred: Sparse,
    users: Ints | None = None,
    closed: Ints | None = None,
) -> Candidates:
    """Each user's best, and the items of highest z. With very many users there are fewer."""
    wanted, n_users = settings.rerank, barred.shape[0]
    share = min(1, _MOST_CANDIDATES / (n_users * (wanted.candidates + wanted.hubs)))
    count = max(int(share * wanted.candidates), 2 * settings.evaluation.n)
    lists = ranked(scores, barred, count, users, closed, device(settings.device))
    if isinstance(scores, Vectors):
        hubs = np.argsort(-base.z[n_users:], kind="stable")[: int(share * wanted.hubs)]
        lists = with_hubs(
            lists, scores, barred, np.setdiff1d(hubs, [] if closed is None else closed)
        )
    return Candidates.of(lists, barred.shape)


def reranker(settings: Settings, pool: Candidates, base: BaseGraph, cap: float | None) -> Reranker:
    return Reranker(pool, base, GAINS[settings.rerank.name], settings.evaluation.n, cap)
