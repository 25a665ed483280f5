"""The study of one real graph and its twins."""

from pathlib import Path

import polars as pl

from paper.work import Paper, save_csv
from stepout.data.download import fetch
from stepout.graph.gelling import gelling
from stepout.graph.twins import twins
from stepout.settings.compose import composed
from stepout.settings.schema import checked
from stepout.study import graphs


def run(paper: Paper, name: str) -> None:

    source, count = paper.params["graphs"][name], paper.params["gelling_edges"]
    path = (
        Path(paper.given[name]) if name in paper.given else fetch(source["url"], source["sha256"])
    )
    component = graphs.read_component(path, checked(composed()).dataset)
    real = component.graph
    # The paper sizes its twins by an edge count that includes the self-loops.
    family = {graphs.REAL: real} | twins(real.shape[0], real.nnz // 2 + component.self_loops)
    methods = {"as published": 1, "z recomputed": graphs.RECOMPUTATIONS}
    tables = {
        "sizes": graphs.sizes(family).with_columns(
            self_loops=component.self_loops, share_of_nodes=component.share_of_nodes
        ),
        "degrees": graphs.degrees(real),
        "growth": pl.concat(
            graphs.growth(kind, method, graph, gelling(graph, count, batches))
            for kind, graph in family.items()
            for method, batches in methods.items()
        ),
        "epidemics": graphs.epidemics(family, source["tau"], **paper.params["sis"], threads=None),
    }
    for kind, table in tables.items():
        save_csv(paper.work / "graphs" / name / f"{kind}.csv", table)
