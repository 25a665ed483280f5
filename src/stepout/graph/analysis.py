"""Working out a base graph's λ₁, z and communities."""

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
    labels = communities(graph) if with_communities else np.full(graph.shape[0], -1, np.int32)
    if with_communities and last is not None:
        labels = carried_over(last, labels, graph)
    return BaseGraph(links, train, *leading_eigenpair(graph), labels)
