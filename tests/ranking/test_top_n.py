import tracemalloc
from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import get_num_threads
from scipy.sparse import csr_array

from samples import masks, sparse
from stepout.kernels.best import best_items
from stepout.models.vectors import Vectors
from stepout.ranking.on_torch import best_items_on
from stepout.ranking.top_n import top_n


def random_vectors(shape, seed=0, width=5):
    rng = np.random.default_rng(seed)
    return Vectors(*(rng.normal(size=(rows, width)).astype(np.float32) for rows in shape))


def check_against_a_full_sort(excluded_pairs, n, seed):
    vectors = random_vectors(excluded_pairs.shape, seed)
    lists, scores = top_n(vectors, sparse(excluded_pairs), n), vectors.users @ vectors.items.T
    for user, row in enumerate(scores):
        expected = [item for item in np.argsort(-row) if not excluded_pairs[user, item]][:n]
        own = lists.users == user
        assert lists.items[own].tolist() == expected
        assert lists.ranks[own].tolist() == list(range(1, len(expected) + 1))
        np.testing.assert_allclose(lists.scores[own], row[expected], atol=1e-5)


@given(masks(6, 15), st.integers(1, 20), st.integers(0, 99))
def test_lists_are_the_best_allowed_items_without_padding(excluded_pairs, n, seed):
    check_against_a_full_sort(excluded_pairs, n, seed)


def test_lists_span_many_blocks():
    check_against_a_full_sort(np.random.default_rng(0).random((300, 1300)) < 0.1, 10, 0)


@given(masks(9, 70), st.integers(1, 20), st.integers(0, 99))
def test_torch_gives_the_same_lists_and_breaks_ties_alike(excluded_pairs, n, seed):
    rng = np.random.default_rng(seed)
    users, items = (
        rng.integers(-2, 3, (rows, 2)).astype(np.float32) for rows in excluded_pairs.shape
    )
    inputs = users, items, sparse(excluded_pairs), min(n, len(items))
    with mock.patch("stepout.ranking.on_torch._SCORES_AT_ONCE", 100):
        assert all(map(np.array_equal, best_items(*inputs), best_items_on("cpu", *inputs)))


def test_no_user_no_open_item_and_many_blocks_of_users(monkeypatch):
    vectors, excluded_pairs = random_vectors((9, 3)), sparse(np.eye(9, 3))
    assert len(top_n(vectors, excluded_pairs, 2, np.zeros(0, int)).items) == 0
    assert len(top_n(vectors, excluded_pairs, 2, excluded_items=np.arange(3)).items) == 0
    whole = top_n(vectors, excluded_pairs, 2)
    monkeypatch.setattr("stepout.kernels.threads._ROWS_AT_ONCE", 2)
    assert np.array_equal(top_n(vectors, excluded_pairs, 2).items, whole.items)


def test_excluded_items_go_to_nobody():
    lists = top_n(
        random_vectors((4, 6)), sparse(np.zeros((4, 6))), 10, excluded_items=np.array([0, 3])
    )
    assert sorted(lists.items) == sorted([1, 2, 4, 5] * 4)


def test_ties_do_not_go_to_the_first_ids():
    flat = Vectors(np.ones((1, 2), np.float32), np.ones((1000, 2), np.float32))
    assert top_n(flat, sparse(np.zeros((1, 1000))), 10).items.mean() > 200


def test_memory_does_not_grow_with_users_times_items():
    shape = 20_000, 20_000
    vectors, excluded_pairs = random_vectors(shape), csr_array(shape, dtype=np.float32)
    top_n(vectors, excluded_pairs, 10)  # compiling takes memory too
    tracemalloc.start()
    top_n(vectors, excluded_pairs, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < shape[0] * shape[1] / 10 * get_num_threads()


@given(masks(6, 60), st.integers(1, 12), st.integers(0, 99))
def test_scores_that_all_users_share_give_the_same_lists_by_the_short_cut(excluded_pairs, n, seed):
    users, items = excluded_pairs.shape
    scores = np.random.default_rng(seed).integers(-3, 4, (items, 1)).astype(np.float32)
    short, long = (
        top_n(Vectors(np.full((users, 1), x, np.float32), scores / x), sparse(excluded_pairs), n)
        for x in (1, 2)
    )
    assert np.array_equal(short.items, long.items)
    assert np.array_equal(short.scores, long.scores)
