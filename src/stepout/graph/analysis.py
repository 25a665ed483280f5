"""Working out a base graph's λ₁, z and communities."""

from stepout.arrays import Sparse
from stepout.data.network import adjacency
from stepout.graph.base import BaseGraph
from stepout.graph.communities import communities
from stepout.graph.spectrum import leading_eigenpair


def base_graph(links: Sparse, train: Sparse) -> BaseGraph:
    graph = adjacency(links, train)
    return BaseGraph(links, train, *leading_eigenpair(graph), communities(graph))
