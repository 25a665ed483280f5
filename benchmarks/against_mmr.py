"""Set a run's chosen point beside its plain lists and MMR, and simulate SIS on all three.

    python benchmarks/against_mmr.py RUN

MMR is maximal marginal relevance (Carbonell and Goldstein, 1998), the usual way to diversify lists.
For each seed it gets the diversity at which its test NDCG is nearest the chosen point's.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import stepout
from stepout.arrays import Floats, Ints
from stepout.data.network import column_sizes
from stepout.graph.sis import simulate
from stepout.metrics.accuracy import list_accuracy
from stepout.metrics.evaluation import Evaluation
from stepout.metrics.registry import scorecard
from stepout.ranking.candidates import Candidates
from stepout.ranking.rescored import before_rescoring
from stepout.report import front
from stepout.runs.folder import Folder
from stepout.runs.known import load_excluded_pairs, load_known
from stepout.runs.scoring import evaluated, point_scores
from stepout.runs.store import load_base_graph, load_matrix, load_reranked
from stepout.settings.points import Point

_CANDIDATES, _HALVINGS, _USERS_AT_ONCE = 150, 7, 256
_INITIAL_SHARE, _TIMES, _REPEATS = 0.1, np.linspace(8, 16, 17), 2
_METRICS = ("ndcg", "lambda1", "reach", "cross_community", "cross_hr", "max_exposure")


def mmr(candidates: Candidates, items: Floats, n: int, diversity: float) -> Ints:
    """Pick n of each user's candidates, as positions, one after the other.

    The next has the highest (1 − diversity)·score − diversity·(largest cosine with a picked item).
    Each user's scores are scaled to run from 0 to 1, and `items` are the item vectors.
    """
    unit = items / np.linalg.norm(items, axis=1, keepdims=True).clip(1e-12)
    pools = candidates.first(_CANDIDATES)
    picks = np.empty((len(pools), n), np.int64)
    for start in range(0, len(pools), _USERS_AT_ONCE):
        pool = pools[start : start + _USERS_AT_ONCE]
        rows, is_open = np.arange(len(pool)), pool >= 0
        vectors, scores = unit[candidates.pairs.indices[pool]], candidates.scores[pool]
        least = candidates.scores[pool.max(axis=1, keepdims=True)]
        scores = (scores - least) / (scores[:, :1] - least).clip(1e-12)
        likeness = np.full(pool.shape, -1, np.float32)
        for place in range(n):
            worth = np.where(is_open, (1 - diversity) * scores - diversity * likeness, -np.inf)
            best = worth.argmax(axis=1)
            picks[start + rows, place] = np.where(is_open[rows, best], pool[rows, best], -1)
            is_open[rows, best] = False
            likeness = np.maximum(likeness, (vectors @ vectors[rows, best, :, None])[..., 0])
    return picks


def compared(folder: Folder, point: Point, n: int) -> Iterator[dict[str, Any]]:
    """Yield the figures of one seed's plain lists, chosen lists and MMR."""
    base, test = load_base_graph(folder), load_matrix(folder.test)
    scores = point_scores(folder, point.base)
    # The last column is the popularity term, which says nothing of what an item is like.
    items = before_rescoring(scores).items[:, :-1]
    best = evaluated(scores, load_known(folder), load_excluded_pairs(folder)[1], _CANDIDATES)
    pool, chosen = (
        Candidates.of(best, test.shape, base.communities),
        load_reranked(folder, point, "lists"),
    )
    if not np.array_equal(mmr(pool, items, n, 0), pool.first(n)):
        sys.exit("MMR without diversity must give the plain lists.")

    wanted, low, high, tried = list_accuracy(chosen, test, n).ndcg.mean(), 0.0, 1.0, {}
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        lists = pool.lists(mmr(pool, items, n, middle))
        excess = list_accuracy(lists, test, n).ndcg.mean() - wanted
        tried[abs(excess)] = lists
        low, high = (middle, high) if excess > 0 else (low, middle)

    three = {"plain": pool.lists(pool.first(n)), "chosen": chosen, "MMR": tried[min(tried)]}
    for name, lists in three.items():
        found = Evaluation(base, lists.matrix(test.shape), test, list_accuracy(lists, test, n))
        metrics = scorecard(found)
        graph = base.expanded(found.shown)
        holding = simulate(graph, base.tau, _INITIAL_SHARE, _TIMES, _REPEATS, test.shape[0])
        yield {
            "lists": name,
            **{metric: metrics[metric] for metric in _METRICS},
            "items": np.count_nonzero(column_sizes(found.shown)),
            "sis": holding.mean(),
        }


def main(path: str) -> None:
    run = stepout.load(path)
    chosen = [p for p in front.points(run.front) if p.group == run.summary["chosen"] and p.rerank]
    if not chosen:
        sys.exit(f"{path} chose no re-ranked point.")
    folder, n = Folder(Path(path)), run.settings["evaluation"]["n"]
    rows = pl.DataFrame([row for point in chosen for row in compared(folder, point, n)])
    means = rows.group_by("lists", maintain_order=True).agg(
        pl.all().mean(), sis_low=pl.min("sis"), sis_high=pl.max("sis")
    )
    print(means.write_csv(float_precision=5))


if __name__ == "__main__":
    main(*sys.argv[1:])
