"""Simulating the SIS model with EoN. Nodes recover at rate 1."""

import EoN
import networkx as nx
import numpy as np
from scipy.sparse import triu

from stepout.arrays import Floats, Sparse
from stepout.seeds import stream


def simulate(
    graph: Sparse,
    tau: float,
    initial_share: float,
    times: Floats,
    repeats: int,
    counted: int | None = None,
) -> Floats:
    """Return the share of nodes that hold the news at each of the `times`: repeats × times.

    `initial_share` of the nodes have it at first. With `counted`, only that many first nodes count.
    A run that dies out counts as 0 from then on.
    """
    nodes, upper = graph.shape[0], triu(graph).tocoo()
    network: nx.Graph[int] = nx.empty_graph(nodes)
    network.add_edges_from(zip(upper.row.tolist(), upper.col.tolist(), strict=True))
    runs = []
    for repeat in range(repeats):
        rng = stream(repeat, "sis")
        initial = rng.choice(nodes, max(1, round(initial_share * nodes)), replace=False).tolist()
        result = EoN.fast_SIS(
            network, tau, 1, initial, tmax=times[-1], rng=rng, return_full_data=counted is not None
        )
        event_times, _, infected = result if counted is None else _summary(result, counted)
        runs.append(
            infected[np.searchsorted(event_times, times, side="right") - 1] / (counted or nodes)
        )
    return np.array(runs)


def _summary(result: "EoN.Simulation_Investigation", counted: int) -> tuple[Floats, Floats, Floats]:
    """Return the times of the events, and how many counted nodes are susceptible and infected."""
    event_times, counts = result.summary(range(counted))
    return event_times, counts["S"], counts["I"]
