"""How well news would spread if every recommendation were taken up."""

from dataclasses import dataclass

from stepout.arrays import Ints, Sparse
from stepout.data.network import entry_rows, union
from stepout.graph.reach import steady_state
from stepout.graph.spectrum import adjacency, leading_eigenpair


@dataclass(frozen=True)
class BaseGraph:
    links: Sparse
    train: Sparse
    lambda1: float
    communities: Ints
    """Of the users, then the items."""

    def expanded(self, shown: Sparse) -> Sparse:
        return adjacency(self.links, union(self.train, shown))


def spread(base: BaseGraph, shown: Sparse) -> dict[str, float]:
    """`lambda1` and `reach` of the expanded graph. At τ = 1/λ₁ the base graph's reach is 0."""
    graph = base.expanded(shown)
    lambda1 = leading_eigenpair(graph).value
    holding = steady_state(graph, 1 / base.lambda1, lambda1)
    return {"lambda1": lambda1, "reach": float(holding[: shown.shape[0]].mean())}


def cross_community(base: BaseGraph, shown: Sparse) -> float:
    """The share of entries whose user and item both have a community, and not the same one."""
    of_user = base.communities[entry_rows(shown)]
    of_item = base.communities[shown.shape[0] + shown.indices]
    crossing = (of_user != of_item) & (of_user >= 0) & (of_item >= 0)
    return float(crossing.sum() / max(shown.nnz, 1))
