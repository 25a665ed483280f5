"""The base graph, to which lists are added."""

from dataclasses import dataclass

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import adjacency, row_sizes, union


@dataclass(frozen=True)
class BaseGraph:
    """The base graph has the links and the training interactions as its edges.

    Its nodes are the users, and then the items. `lambda1` is the largest eigenvalue of its
    adjacency matrix, and `z` the eigenvector, with one number for each node.
    """

    links: Sparse
    train: Sparse
    lambda1: float
    z: Floats
    communities: Ints
    """Each node has the label of its community, or -1 if it has no edge."""

    @property
    def tau(self) -> float:
        """Return the epidemic threshold: the rate of spreading at which reach is just 0."""
        return 1 / self.lambda1

    def expanded(self, shown: Sparse) -> Sparse:
        """Return the adjacency matrix with an edge added for each pair of users × items `shown`."""
        return adjacency(self.links, union(self.train, shown))

    def crossing(self, pairs: Sparse) -> Floats:
        """Return 1 for each stored pair whose user and item are in two communities, and else 0."""
        user_community = self.communities[: pairs.shape[0]].repeat(row_sizes(pairs))
        item_community = self.communities[pairs.shape[0] :][pairs.indices]
        return np.asarray(
            (user_community != item_community) & (user_community >= 0) & (item_community >= 0),
            np.float32,
        )

    def crossing_share(self, shown: Sparse) -> float:
        """Return the share of the pairs that cross communities."""
        return float(self.crossing(shown).sum(dtype=float) / max(shown.nnz, 1))
