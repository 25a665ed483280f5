"""Working out a base graph's λ₁, z and communities."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from stepout.arrays import Ints, Sparse
from stepout.data.network import adjacency
from stepout.graph.base import BaseGraph
from stepout.graph.communities import carried_over, communities
from stepout.graph.spectrum import leading_eigenpair


def base_graph(
    links: Sparse, train: Sparse, with_communities: bool = True, last: Ints | None = None
) -> BaseGraph:
    """Analyse the graph of the links and the training interactions.

    Finding the communities takes the most time. Without `with_communities`, no node has one.
    `last` has the communities of an earlier graph, which are kept as far as they still fit.
    """
    graph = adjacency(links, train)
    if not with_communities:
        labels = np.full(graph.shape[0], -1, np.int32)
        return BaseGraph(links, train, *leading_eigenpair(graph), labels)
    with ThreadPoolExecutor(1) as beside:
        leading, fresh = beside.submit(leading_eigenpair, graph), communities(graph)
    kept = fresh if last is None else carried_over(last, fresh, graph)
    return BaseGraph(links, train, *leading.result(), kept)
