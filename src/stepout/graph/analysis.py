"""Working out a base graph's λ₁, z and communities."""

import numpy as np

from stepout.arrays import Sparse
from stepout.data.network import adjacency
from stepout.graph.base import BaseGraph
from stepout.graph.communities import communities
from stepout.graph.spectrum import leading_eigenpair


def base_graph(links: Sparse, train: Sparse, with_communities: bool = True) -> BaseGraph:
    """Analyse the graph of the links and the training interactions.

    Finding the communities takes the most time. Without `with_communities`, no node has one.
    """
    graph = adjacency(links, train)
    labels = communities(graph) if with_communities else np.full(graph.shape[0], -1, np.int32)
    return BaseGraph(links, train, *leading_eigenpair(graph), labels)
