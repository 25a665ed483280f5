import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from samples import sparse, symmetric
from stepout.data.network import undirected
from stepout.graph.base import BaseGraph
from stepout.graph.communities import communities
from stepout.graph.reach import steady_state
from stepout.graph.spectrum import leading_eigenpair
from stepout.graph.uptake import Uptake


def matrix(graph):
    return nx.to_scipy_sparse_array(graph, dtype=float, weight=None)


@given(arrays(bool, (12, 12)))
def test_eigenpair_matches_dense_numpy(mask):
    dense = symmetric(mask).astype(float)
    value, z = leading_eigenpair(csr_array(dense))
    assert value == pytest.approx(np.linalg.eigvalsh(dense)[-1], abs=1e-9)
    assert z.min() >= 0
    assert np.linalg.norm(z) == pytest.approx(1)
    np.testing.assert_allclose(dense @ z, value * z, atol=1e-8)


@pytest.mark.parametrize(
    ("graph", "value"),
    [
        (nx.path_graph(2), 1),
        (nx.star_graph(400), 20),
        (nx.complete_bipartite_graph(40, 90), 60),
        (nx.cycle_graph(200), 2),
        (nx.disjoint_union(nx.star_graph(100), nx.complete_graph(12)), 11),
    ],
)
def test_closed_forms(graph, value):
    first, second = leading_eigenpair(matrix(graph)), leading_eigenpair(matrix(graph))
    assert first.value == pytest.approx(value)
    assert np.array_equal(first.vector, second.vector)


def test_equal_components_share_z_and_smaller_ones_get_none():
    twin = nx.barabasi_albert_graph(100, 3, seed=0)
    z = leading_eigenpair(matrix(nx.disjoint_union_all([twin, twin, nx.path_graph(5)]))).vector
    np.testing.assert_allclose(z[:100], z[100:200])
    assert z[:200].min() > 0
    assert not z[200:].any()


@pytest.mark.parametrize("strength", [1.01, 1.5, 6])
def test_steady_state_is_where_the_plain_iteration_ends(strength):
    graph = matrix(nx.disjoint_union(nx.barabasi_albert_graph(80, 2, seed=1), nx.path_graph(3)))
    value = leading_eigenpair(graph).value
    tau, p = strength / value, np.ones(83)
    for _ in range(5000):
        p = tau * (graph @ p) / (1 + tau * (graph @ p))
    np.testing.assert_allclose(steady_state(graph, tau, value), p, atol=1e-7)


@pytest.mark.parametrize(("users", "density"), [(3, 0.5), (90, 0), (90, 0.005), (90, 0.05)])
def test_an_uptake_measures_what_its_adjacency_matrix_has(users, density):
    rng = np.random.default_rng(0)
    links = sparse(symmetric(rng.random((users, users)) < density))
    train, shown = (sparse(rng.random((users, 40)) < density) for _ in range(2))
    uptake = Uptake(BaseGraph(links, train, 1.5, np.zeros(0), np.zeros(0, int)), shown)
    dense, x = uptake.graph.toarray(), rng.random(users + 40)
    np.testing.assert_allclose(uptake.operator @ x, dense @ x)
    lambda1, reach = uptake.dissemination()
    assert lambda1 == pytest.approx(np.linalg.eigvalsh(dense)[-1], abs=1e-9)
    holding = steady_state(uptake.graph, 1 / 1.5, lambda1, 1e-13)
    assert reach == pytest.approx(holding[:users].mean(), abs=1e-8)


def test_nothing_spreads_at_the_threshold():
    graph = matrix(nx.complete_graph(5))
    assert not steady_state(graph, 1 / 4, 4).any()
    np.testing.assert_allclose(steady_state(graph, 1 / 2, 4), 1 / 2)


def test_communities_are_the_planted_ones_and_a_lone_node_has_none():
    graph = nx.planted_partition_graph(4, 25, 0.5, 0.01, seed=0)
    graph.add_node(100)
    labels = communities(matrix(graph))
    assert labels[100] == -1
    assert len(set(labels[:100])) == 4
    assert (labels[:100].reshape(4, 25).std(axis=1) == 0).all()


def test_a_long_path_has_its_closed_form():
    nodes = 50_000
    path = undirected(np.arange(nodes - 1), np.arange(1, nodes), nodes).astype(float)
    value, z = leading_eigenpair(path)
    wave = np.sin(np.pi * np.arange(1, nodes + 1) / (nodes + 1))
    assert value == pytest.approx(2 * np.cos(np.pi / (nodes + 1)), abs=1e-12)
    np.testing.assert_allclose(z, wave / np.linalg.norm(wave), atol=1e-7)
