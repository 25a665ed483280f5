import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

from samples import masks, sparse
from stepout.graph.base import BaseGraph
from stepout.metrics import exposure
from stepout.metrics.accuracy import list_accuracy, sampled_accuracy
from stepout.metrics.evaluation import Evaluation
from stepout.metrics.registry import scorecard
from stepout.models.vectors import Vectors
from stepout.ranking.top_n import top_n


def from_scores(scores):
    return Vectors(np.asarray(scores, np.float32), np.eye(len(scores[0]), dtype=np.float32))


@given(st.integers(1, 12), st.integers(0, 99))
def test_accuracy_matches_scikit_learn_and_a_small_catalogue_is_sampled_whole(n, seed):
    rng = np.random.default_rng(seed)
    scores, relevant = rng.random((9, 20)), rng.random((9, 20)) < 0.2
    relevant[0], relevant[1, 0] = False, True
    vectors, held_out, judged = from_scores(scores), sparse(relevant), relevant.any(axis=1)
    full = list_accuracy(top_n(vectors, sparse(np.zeros((9, 20))), n), held_out, n)
    assert full.ndcg.mean() == pytest.approx(ndcg_score(relevant[judged], scores[judged], k=n))
    hits = np.take_along_axis(relevant, np.argsort(-scores)[:, :n], axis=1).sum(axis=1)
    np.testing.assert_allclose(full.hr, hits[judged] / np.minimum(n, relevant[judged].sum(axis=1)))

    sampled = sampled_accuracy(vectors, held_out, held_out, n, 1000, rng)
    np.testing.assert_allclose(sampled.ndcg, full.ndcg)
    np.testing.assert_allclose(sampled.hr, full.hr)


def test_a_model_that_scores_all_items_alike_does_not_look_accurate():
    held_out = sparse(np.eye(10, 500))
    flat = from_scores(np.ones((10, 500)))
    sampled = sampled_accuracy(flat, held_out, held_out, 10, 1000, np.random.default_rng(0))
    assert sampled.hr.mean() == 0
    assert (
        list_accuracy(top_n(flat, sparse(np.zeros((10, 500))), 10), held_out, 10).hr.mean() <= 0.1
    )


@given(masks(8, 8))
def test_exposure_matches_its_definitions(shown):
    counts = shown.sum(axis=0)
    gini = np.abs(counts[:, None] - counts).sum() / (2 * len(counts) * max(counts.sum(), 1))
    assert exposure.gini(sparse(shown)) == pytest.approx(gini)
    assert exposure.coverage(sparse(shown)) == shown.any(axis=0).mean()
    assert exposure.max_exposure(sparse(shown)) == shown.mean(axis=0).max()


def test_spread_and_crossing_of_a_known_graph():
    # Two users, each with an item of their own. A third user and item have no edges.
    train = sparse(np.diag([1, 1, 0]))
    base = BaseGraph(sparse(np.zeros((3, 3))), train, 1.0, None, np.array([0, 1, -1, 0, 1, -1]))
    without_lists = Evaluation(base, sparse(np.zeros((3, 3))))
    assert without_lists.dissemination == (1, 0)
    everything = sparse(np.ones((3, 3)))
    found = scorecard(Evaluation(base, everything))
    assert (found["lambda1"], found["reach"]) == pytest.approx((3, 2 / 3))
    assert base.crossing_share(everything) == pytest.approx(2 / 9)


def test_cross_hr_is_the_share_of_the_crossing_test_pairs_that_is_listed():
    train, communities = sparse([[1, 0, 0, 0], [0, 0, 1, 0]]), np.array([0, 1, 0, 0, 1, 1])
    base = BaseGraph(sparse(np.zeros((2, 2))), train, 1.0, np.ones(6), communities)
    test, shown = sparse([[0, 1, 1, 1], [1, 0, 0, 0]]), sparse([[0, 1, 1, 0], [0, 1, 0, 0]])
    assert scorecard(Evaluation(base, shown, test))["cross_hr"] == pytest.approx(1 / 3)
    assert scorecard(Evaluation(base, shown, train))["cross_hr"] is None
