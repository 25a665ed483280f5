"""A refresh moves the vectors and the communities only as far as the data has changed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group

from samples import planted, sparse
from stepout.graph.communities import carried_over, communities
from stepout.models.vectors import Vectors
from stepout.runs.changes import clearly_falls
from stepout.training.steadying import moved_towards, shares_of_the_way


def random_vectors(seed):
    rng = np.random.default_rng(seed)
    return Vectors(*(rng.standard_normal((rows, 5), np.float32) for rows in (30, 40)))


def learned_scores(vectors):
    return vectors.users[:, :-1] @ vectors.items[:, :-1].T


@given(st.integers(0, 1000))
def test_the_same_model_at_another_angle_moves_no_score(seed):
    last, turn = random_vectors(seed), np.eye(5, dtype=np.float32)
    turn[:4, :4] = ortho_group.rvs(4, random_state=seed)
    fresh = Vectors(last.users @ turn, last.items @ turn)
    moved = moved_towards(last, fresh, np.random.default_rng(seed).random(70))
    assert np.allclose(moved.users @ moved.items.T, last.users @ last.items.T, atol=1e-4)


def test_the_shares_lead_from_the_last_scores_to_the_fresh_ones():
    last, fresh = random_vectors(0), random_vectors(1)
    still, far = (moved_towards(last, fresh, np.full(70, share)) for share in (0, 1 - 1e-9))
    assert np.array_equal(learned_scores(still), learned_scores(last))
    assert np.array_equal(still.items[:, -1], fresh.items[:, -1]), "popularity is always fresh"
    assert np.allclose(learned_scores(far), learned_scores(fresh), atol=1e-4)


def test_a_node_whose_own_edges_changed_moves_further_than_the_rest():
    last = planted()[0].graph()
    assert shares_of_the_way(last, last, gone=0)[1].max() == 0
    assert shares_of_the_way(last, last, gone=last.nnz)[1].min() == 1
    now = last.toarray()
    other = np.flatnonzero(now[0] == 0)[-1]
    now[0, other] = now[other, 0] = 1
    overall, shares = shares_of_the_way(last, sparse(now), gone=0)
    assert 0 < overall < 0.05
    assert np.flatnonzero(shares > overall).tolist() == [0, other]


def test_communities_are_kept_while_they_fit_and_a_new_node_joins_its_neighbours():
    graph = planted()[0].graph()
    fresh = communities(graph)
    last = fresh.max() - fresh
    last[5] = last[6]
    with_newcomer = np.r_[-1, last[1:]]
    assert np.array_equal(carried_over(with_newcomer, fresh, graph), last)
    assert np.array_equal(carried_over(np.full_like(fresh, -1), fresh, graph), fresh)
    shuffled = np.random.default_rng(0).permutation(last)
    assert np.array_equal(carried_over(shuffled, fresh, graph), fresh)


@pytest.mark.parametrize(
    ("now", "width", "falls"),
    [(0.95, None, False), (0.8, None, True), (0.8, 0.1, True), (0.8, 0.2, False), (2, 0.1, False)],
)
def test_a_clear_fall_is_both_large_and_beyond_chance(now, width, falls):
    metrics = {"m": [1.0, now]}
    if width:
        metrics |= {"m_low": [1 - width, now - width], "m_high": [1 + width, now + width]}
    assert clearly_falls("m", metrics) is falls
