"""The base graph with everyone's list added to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator

from stepout.arrays import Floats, Operator, Sparse
from stepout.data.network import union
from stepout.graph.base import BaseGraph
from stepout.graph.reach import steady_state
from stepout.graph.spectrum import Eigenpair, iterated_eigenpair, leading_eigenpair
from stepout.kernels.adjacency import add_neighbours

ROUGHLY = 1e-2
"""Gains only order the candidates, so they need no finer tolerance than this."""
# The error of λ₁ is about the square of this, and that of reach a hundredth of it.
_FINELY = 1e-6


class Dissemination(NamedTuple):
    lambda1: float
    """This is the largest eigenvalue of the adjacency matrix."""
    reach: float
    """This share of the users ends up holding news that would just die out on the base graph."""


@dataclass(frozen=True)
class Uptake:
    """This is the graph as it would be if everyone took up their list."""

    base: BaseGraph
    shown: Sparse
    """The lists are a users × items matrix."""

    @cached_property
    def graph(self) -> Sparse:
        """Return the adjacency matrix, whose nodes are the users and then the items."""
        return self.base.expanded(self.shown)

    @cached_property
    def operator(self) -> Operator:
        """Return what multiplies a vector as `graph` does, in half the time and far less memory."""
        links, pairs = self.base.links, union(self.base.train, self.shown)
        nodes = sum(pairs.shape)

        def product(x: Floats) -> Floats:
            sums = np.zeros(nodes)
            add_neighbours(
                links.indptr, links.indices, pairs.indptr, pairs.indices, x.ravel(), sums
            )
            return sums

        return LinearOperator((nodes, nodes), product, dtype=float)

    @cached_property
    def leading(self) -> Eigenpair:
        """Return λ₁ and its eigenvector z, roughly."""
        return self._eigenpair(ROUGHLY)

    def dissemination(self) -> Dissemination:
        """Measure how easily news travels on this graph."""
        lambda1 = self._eigenpair(_FINELY).value
        holding = steady_state(self.operator, self.base.tau, lambda1, _FINELY)
        return Dissemination(lambda1, float(holding[: self.shown.shape[0]].mean()))

    def _eigenpair(self, tolerance: float) -> Eigenpair:
        found = iterated_eigenpair(self.operator, tolerance)
        return found or leading_eigenpair(self.graph, tolerance)
