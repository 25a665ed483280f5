import json
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from samples import settings_with, symmetric
from stepout.cli.main import main
from stepout.graph.gelling import best_absent_edges, gelling, with_edges
from stepout.graph.sis import simulate
from stepout.graph.twins import twins
from stepout.study.graphs import lambda1, read_component


@given(arrays(bool, (14, 14)), st.integers(1, 100), st.integers(0, 99))
def test_gelling_equals_a_sort_of_all_absent_pairs(mask, count, seed):
    graph, z = symmetric(mask), np.random.default_rng(seed).random(14) ** 3
    absent = [(u, v) for u in range(14) for v in range(u) if not graph[u, v]]
    expected = sorted(absent, key=lambda pair: -z[pair[0]] * z[pair[1]])[:count]
    found = best_absent_edges(csr_array(graph.astype(float)), z, count)
    assert [set(edge) for edge in found] == [set(edge) for edge in expected]


@given(st.integers(4, 40), st.floats(0, 1))
def test_twins_are_simple_graphs_of_the_right_size(nodes, density):
    edges = nodes - 1 + int(density * (nodes - 1) * (nodes - 2) / 2)
    for name, graph in twins(nodes, edges).items():
        assert graph.shape == (nodes, nodes)
        assert not graph.diagonal().any()
        assert name == "Barabási–Albert" or graph.nnz == 2 * edges


def test_sis_levels_off_as_on_a_complete_graph_and_dead_runs_count_as_zero():
    graph, times = nx.to_scipy_sparse_array(nx.complete_graph(150)), np.linspace(0, 12, 25)
    lively = simulate(graph, 4 / 149, 0.1, times, 3)
    assert lively[:, 0].tolist() == [0.1] * 3
    assert lively[:, 12:].mean() == pytest.approx(3 / 4, abs=0.03)
    assert np.array_equal(lively, simulate(graph, 4 / 149, 0.1, times, 3))
    assert simulate(graph, 4 / 149, 0.1, times, 1, counted=50)[:, 12:].mean() == pytest.approx(
        3 / 4, abs=0.06
    )
    assert not simulate(graph, 1e-6, 0.02, times, 3)[:, -1].any()


def test_the_command_studies_the_largest_component(capsys):
    edges = [f"hub n{k}" for k in range(16)] + ["n1 hub", "hub hub", "a b"]
    Path("edges.txt").write_text("# A star\n" + "\n".join(edges), encoding="utf-8")
    main(["graph", "edges.txt", "--add", "500", "--sis", "--out", "out", "--json", "threads=1"])
    found = json.loads(capsys.readouterr().out)
    assert (found["nodes"], found["edges"], found["added"]) == (17, 16, 120)
    assert (found["lambda1"], found["lambda1_after"]) == pytest.approx((4, 16))
    assert pl.read_csv("out/suggested_edges.csv")["source"].str.starts_with("n").all()
    assert {path.name for path in Path("out").glob("*.png")} == {
        "degrees.png",
        "epidemics.png",
        "growth.png",
    }


KNOWN = {
    "yelp-diffnet/yelp.links": (
        (17_138, 129_455, 0),
        (80.4219, 357.525, 16.00, 16.16, 43),
        ((82.02, 92.87, 156.31), (82.03, 93.19, 172.04)),
    ),
    "ca-hepth/ca-HepTh.txt.gz": (
        (8638, 24_806, 21),
        (31.0348, 156.396, 6.00, 6.9, 20.5),
        ((33.67, 52.38, 119.25), (34.16, 56.13, 147.28)),
    ),
}


@pytest.mark.parametrize("file", KNOWN)
def test_table_2_and_gelling_on_the_real_graphs(real_data, file):
    (nodes, edges, loops), table, gelled = KNOWN[file]
    component = read_component(real_data / file, settings_with().dataset)
    graph = component.graph
    assert (graph.shape[0], graph.nnz // 2, component.self_loops) == (nodes, edges, loops)
    family = [graph, *twins(nodes, edges + loops).values()]
    for member, value, slack in zip(family, table, (1e-4, 1e-3, 5e-3, 0.1, 2), strict=True):
        assert lambda1(member) == pytest.approx(value, abs=slack)
    # Nodes of one clique tie in z, so the last few edges depend on how ties are broken.
    for batches, values in zip((1, 50), gelled, strict=True):
        found = [
            lambda1(with_edges(graph, gelling(graph, k, batches))) for k in (100, 1000, 10_000)
        ]
        assert found == pytest.approx(values, rel=2e-3 if batches == 1 else 1e-2)
