"""How well news would spread if every recommendation were taken up."""

from stepout.arrays import Sparse
from stepout.graph.base import BaseGraph
from stepout.graph.reach import steady_state
from stepout.graph.spectrum import leading_eigenpair


def spread(base: BaseGraph, shown: Sparse) -> dict[str, float]:
    """`lambda1` and `reach` of the expanded graph."""
    graph = base.expanded(shown)
    lambda1 = leading_eigenpair(graph).value
    holding = steady_state(graph, base.tau, lambda1)
    return {"lambda1": lambda1, "reach": float(holding[: shown.shape[0]].mean())}
