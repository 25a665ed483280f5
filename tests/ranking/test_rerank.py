import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samples import planted, sparse
from stepout.data.network import adjacency, column_sizes, pattern
from stepout.graph.analysis import base_graph
from stepout.graph.reach import steady_state
from stepout.metrics.dissemination import spread
from stepout.models.vectors import Vectors
from stepout.ranking.candidates import Candidates, with_hubs
from stepout.ranking.cap import deal_out, ration
from stepout.ranking.gains import GAINS
from stepout.ranking.rerank import Reranker
from stepout.ranking.top_n import top_n

NETWORK = planted()[0]
TRAIN, BASE = NETWORK.interactions, base_graph(NETWORK.links, NETWORK.interactions)
VECTORS = Vectors(
    *(
        (
            np.eye(4)[np.arange(rows) % 4] + np.random.default_rng(rows).normal(0, 0.3, (rows, 4))
        ).astype(np.float32)
        for rows in TRAIN.shape
    )
)
CANDIDATES = Candidates.of(top_n(VECTORS, TRAIN, 50), TRAIN.shape)


@pytest.mark.parametrize("name", ["lambda1", "reach"])
def test_gains_are_proportional_to_finite_differences(name):
    shown, step = top_n(VECTORS, TRAIN, 5).matrix(TRAIN.shape), 1e-4
    pairs = sparse(np.random.default_rng(0).random(TRAIN.shape) < 0.002)

    def metric(extra):
        graph = BASE.expanded(shown) + adjacency(0 * BASE.links, sparse(extra))
        value = np.linalg.eigvalsh(graph.toarray())[-1]
        return (
            value if name == "lambda1" else steady_state(graph, BASE.tau, value, 1e-13)[:120].mean()
        )

    slopes = []
    for user, item in zip(*pairs.nonzero(), strict=True):
        edge = np.zeros(TRAIN.shape)
        edge[user, item] = step
        slopes.append((metric(edge) - metric(0 * edge)) / step)
    factor = 2 if name == "lambda1" else BASE.tau / 120
    assert len(slopes) > 5
    np.testing.assert_allclose(factor * GAINS[name](BASE, shown).of(pairs), slopes, rtol=0.02)


@given(
    st.integers(1, 25), st.integers(1, 12), st.integers(1, 4), st.integers(1, 25), st.integers(0, 9)
)
def test_the_cap_always_holds_and_no_free_item_is_withheld(users, items, n, most, seed):
    rng = np.random.default_rng(seed)
    pairs = sparse(rng.random((users, items)) < 0.8)
    pairs = pattern(pairs.indptr, pairs.indices, pairs.shape)
    utility = (rng.integers(3, size=pairs.nnz) + 5 * (pairs.indices < 2)).astype(np.float32)
    picks = ration(pairs, utility, n, most).picks
    counts = np.bincount(pairs.indices[picks[picks >= 0]], minlength=items)
    assert counts.max() <= most
    for user, own in enumerate(picks):
        taken, allowed = own[own >= 0], range(pairs.indptr[user], pairs.indptr[user + 1])
        assert len(set(taken)) == len(taken)
        assert set(taken) <= set(allowed)
        if len(taken) < n and most >= users:
            assert len(taken) == len(allowed)


@pytest.mark.parametrize("cap", [None, 0.1, 1])
@pytest.mark.parametrize("name", GAINS)
def test_a_front_rises_with_full_lists_under_the_cap(name, cap):
    reranker = Reranker(CANDIDATES, BASE, GAINS[name], 5, cap)
    plain = top_n(VECTORS, TRAIN, 5).matrix(TRAIN.shape)
    most = column_sizes(plain).max() if cap is None else cap * 120
    values = []
    for point in reranker.front(4, 0.3):
        shown = point.lists.matrix(TRAIN.shape)
        assert shown.nnz == 600
        assert column_sizes(shown).max() <= most
        assert not point.lists.among(TRAIN).any()
        assert (np.diff(point.lists.scores.reshape(-1, 5)) <= 0).all()
        values.append(BASE.crossing_share(shown) if name == "bridge" else spread(BASE, shown)[name])
        assert values[-1] == pytest.approx(point.value, rel=1e-2)
    assert values == sorted(values)
    assert values[-1] > values[0]


@given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 4), st.integers(0, 99))
def test_items_are_dealt_out_best_first_for_as_long_as_they_have_room(users, items, n, seed):
    rng = np.random.default_rng(seed)
    barred, room = rng.random((users, items)) < 0.2, rng.integers(users + 1, size=items)
    lists = deal_out(rng.random(items), room, sparse(barred), np.arange(users), n)
    shown = lists.matrix(barred.shape).toarray() > 0
    assert shown.sum() == len(lists.items)
    assert (shown.sum(axis=0) <= room).all()
    assert not (shown & barred).any()
    assert (np.diff(lists.scores)[lists.ranks[1:] > 1] <= 0).all()
    still_free = ~shown & ~barred & (shown.sum(axis=0) < room)
    assert ((shown.sum(axis=1) == n) | ~still_free.any(axis=1)).all()


def test_points_are_evenly_spaced():
    reranker = Reranker(CANDIDATES, BASE, GAINS["lambda1"], 5, 1)
    steps = np.diff([point.value for point in [reranker.at(0), *reranker.front(5, 0.3)]])
    assert steps.max() < 2.5 * steps.min()


def test_no_strength_gives_the_plain_lists():
    found = Reranker(CANDIDATES, BASE, GAINS["lambda1"], 5, None).at(0)
    assert np.array_equal(found.lists.items, top_n(VECTORS, TRAIN, 5).items)


def test_hubs_join_every_list_once_and_last():
    hubs = np.array([0, 1, 2])
    lists = with_hubs(top_n(VECTORS, TRAIN, 5), VECTORS, TRAIN, hubs)
    shown = lists.matrix(TRAIN.shape)
    assert shown.nnz == len(lists.items)
    assert ((shown + TRAIN)[:, hubs].toarray() == 1).all()
    assert np.array_equal(lists.items[lists.ranks <= 5], top_n(VECTORS, TRAIN, 5).items)
