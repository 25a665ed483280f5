"""Setting up the re-ranker as the settings ask."""

import numpy as np

from stepout.arrays import Ints, Sparse
from stepout.graph.base import BaseGraph
from stepout.machine import device
from stepout.models.vectors import Vectors
from stepout.ranking.candidates import Candidates, with_hubs
from stepout.ranking.gains import GAINS
from stepout.ranking.rerank import Reranker
from stepout.ranking.scores import Scores, ranked
from stepout.settings.schema import Settings

_MOST_CANDIDATES = 100_000_000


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
