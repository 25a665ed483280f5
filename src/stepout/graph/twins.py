"""A graph's largest component, and synthetic graphs of its size."""

from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import connected_components

from stepout.arrays import Ints, Sparse
from stepout.data.network import undirected
from stepout.progress import each
from stepout.seeds import stream


def largest_component(graph: Sparse) -> Ints:
    """Return the nodes of the largest connected component."""
    _, labels = connected_components(graph, directed=False)
    return np.flatnonzero(labels == np.bincount(labels).argmax())


def twins(nodes: int, edges: int, seed: int = 0) -> dict[str, Sparse]:
    """Make the paper's four synthetic graphs of this size, by name.

    Barabási–Albert only comes near the number of edges.
    """
    seeds = stream(seed, "twins").integers(2**32, size=2).tolist()
    per_node = min(max(1, round(edges / nodes)), nodes - 1)
    makers: dict[str, Callable[[], Any]] = {
        "Stars": lambda: _stars(nodes, edges),
        "Next-K": lambda: _ring(nodes, edges),
        "Erdős–Rényi": lambda: nx.gnm_random_graph(nodes, edges, seeds[0]).edges,
        "Barabási–Albert": lambda: nx.barabasi_albert_graph(nodes, per_node, seeds[1]).edges,
    }
    made = {}
    for name, make in each(makers.items(), "twins", "graph"):
        ends = np.array(make())
        made[name] = undirected(ends[:, 0], ends[:, 1], nodes).astype(float)
    return made


def _stars(nodes: int, edges: int) -> Ints:
    """Hub 0, 1, … is joined to every later node, until the edges run out."""
    sizes = np.arange(nodes - 1, 0, -1)
    ends, numbers = sizes.cumsum(), np.arange(min(edges, sizes.sum()))
    hubs = np.searchsorted(ends, numbers, side="right")
    return np.column_stack([hubs, hubs + 1 + numbers - (ends - sizes)[hubs]])


def _ring(nodes: int, edges: int) -> Ints:
    """Each node is joined to the next one, then to the next but one, until the edges run out."""
    laps, firsts = np.divmod(np.arange(edges), nodes)
    return np.column_stack([firsts, (firsts + laps + 1) % nodes])
