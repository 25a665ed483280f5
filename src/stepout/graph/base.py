"""The base graph, to which lists are added."""

from dataclasses import dataclass

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import adjacency, row_sizes, union


@dataclass(frozen=True)
class BaseGraph:
    links: Sparse
    train: Sparse
    lambda1: float
    z: Floats
    communities: Ints
    """Of the users, then the items; -1 for a node without edges."""

    @property
    def tau(self) -> float:
        """The rate of spreading at which the base graph's reach is just 0."""
        return 1 / self.lambda1

    def expanded(self, shown: Sparse) -> Sparse:
        return adjacency(self.links, union(self.train, shown))

    def crossing(self, pairs: Sparse) -> Floats:
        """For each stored pair, 1 if its user and item have communities, and not the same one."""
        of_user = self.communities[: pairs.shape[0]].repeat(row_sizes(pairs))
        of_item = self.communities[pairs.shape[0] :][pairs.indices]
        return np.asarray((of_user != of_item) & (of_user >= 0) & (of_item >= 0), np.float32)

    def crossing_share(self, shown: Sparse) -> float:
        return float(self.crossing(shown).sum(dtype=float) / max(shown.nnz, 1))
