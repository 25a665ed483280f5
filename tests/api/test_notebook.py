import base64

import networkx as nx
import polars as pl
import pytest
from scipy.sparse import csr_matrix

import stepout
from samples import BRIEF, ONE_MODEL, planted
from stepout.errors import InputError

ONE = [*BRIEF, *ONE_MODEL]


def test_matrices_and_graphs_give_the_run_of_their_pairs(tmp_path):
    network, _ = planted()
    pairs, links = (
        pl.DataFrame(matrix.nonzero(), names, orient="col")
        for matrix, names in ((network.interactions, ["user", "item"]), (network.links, ["a", "b"]))
    )
    expected = stepout.run(pairs, links, overrides=ONE).recommend()
    for friends in (nx.from_scipy_sparse_array(network.links), network.links):
        run = stepout.run(csr_matrix(network.interactions), friends, overrides=ONE)
        assert run.recommend().equals(expected)
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="users × users"):
        stepout.run(network.interactions, network.interactions)


def test_a_displayed_run_shows_its_figure_and_its_front(demo_run):
    html = demo_run._repr_html_()
    assert base64.b64encode((demo_run.path / "pareto.png").read_bytes()).decode() in html
    assert all(point in html for point in demo_run.front["point"])
