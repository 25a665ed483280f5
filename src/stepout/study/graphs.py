"""The paper's graph study, for any edge list."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from joblib import Parallel, delayed

from stepout.arrays import Ints, Sparse
from stepout.data.network import row_sizes, undirected
from stepout.data.tables.readers import read_links
from stepout.data.vocabulary import Vocabulary
from stepout.errors import InputError
from stepout.graph.gelling import TOLERANCE, with_edges
from stepout.graph.spectrum import leading_eigenpair
from stepout.graph.twins import largest_component
from stepout.machine import cores
from stepout.progress import each, say
from stepout.settings.schema import DatasetSettings

REAL = "Real"
RECOMPUTATIONS = 50
SIS_START = 0.01


@dataclass(frozen=True)
class Component:
    """This is a graph's largest component, undirected and without self-loops."""

    graph: Sparse
    ids: Vocabulary
    self_loops: int
    share_of_nodes: float


def read_component(path: Path, settings: DatasetSettings) -> Component:
    """Read an edge list, and return its largest component."""
    rows, note = read_links(path, settings)
    say(f"Read {note}")
    if "trust" in rows:
        rows = rows.filter((pl.col("trust") > 0).fill_null(True))
    ids = Vocabulary.of(pl.concat([rows["source"], rows["target"]]))
    sources, targets = (
        rows.select(ids.numbers(pl.col(end)))[end].to_numpy() for end in ("source", "target")
    )
    loops = sources == targets
    if loops.all():
        raise InputError(f"{path} has no edge between two different nodes.")
    graph = undirected(sources[~loops], targets[~loops], len(ids)).astype(float)
    nodes = largest_component(graph)
    looped = len(np.intersect1d(sources[loops], nodes))
    return Component(
        graph[nodes][:, nodes], Vocabulary(ids.decode(nodes)), looped, len(nodes) / len(ids)
    )


def lambda1(graph: Sparse) -> float:
    return leading_eigenpair(graph, TOLERANCE).value


def sizes(graphs: dict[str, Sparse]) -> pl.DataFrame:
    """Return table 2, with the columns graph, nodes, edges and lambda1."""
    named = each(graphs.items(), "eigenvalues", "graph")
    rows = [(name, graph.shape[0], graph.nnz // 2, lambda1(graph)) for name, graph in named]
    return pl.DataFrame(rows, ["graph", "nodes", "edges", "lambda1"], orient="row")


def degrees(graph: Sparse) -> pl.DataFrame:
    """Return the data of figure 2, with the columns degree and nodes."""
    values, counts = np.unique(row_sizes(graph), return_counts=True)
    return pl.DataFrame({"degree": values, "nodes": counts})


def epidemics(
    graphs: dict[str, Sparse], tau: float, until: float, repeats: int, threads: int | None
) -> pl.DataFrame:
    """Return the data of figure 3, with the columns graph, time, mean and deviation.

    The last two describe the share of nodes that hold the news, over the repeats.
    """
    from stepout.graph.sis import simulate

    times, tables = np.linspace(0, until, 101), []
    jobs = (delayed(simulate)(graph, tau, SIS_START, times, repeats) for graph in graphs.values())
    results = each(
        Parallel(cores(threads), return_as="generator")(jobs), "SIS", "graph", len(graphs)
    )
    for name, runs in zip(graphs, results, strict=True):
        columns = {"time": times, "mean": runs.mean(axis=0), "deviation": runs.std(axis=0)}
        tables.append(pl.DataFrame({"graph": name} | columns))
    return pl.concat(tables)


def growth(name: str, method: str, graph: Sparse, edges: Ints) -> pl.DataFrame:
    """Return the data of figure 4, with the columns graph, method, added and lambda1.

    `lambda1` is that of the graph with the first `added` of the edges.
    """
    marks = [digit * 10**power for power in range(8) for digit in (1, 3)]
    counts = sorted({min(count, len(edges)) for count in marks})
    values = [lambda1(with_edges(graph, edges[:count])) for count in counts]
    return pl.DataFrame({"graph": name, "method": method, "added": counts, "lambda1": values})
