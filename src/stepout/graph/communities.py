"""Louvain communities."""

import numpy as np
from scipy.sparse import csr_matrix
from sknetwork.clustering import Louvain

from stepout.arrays import Ints, Sparse
from stepout.data.network import row_sizes

_SEED = 0


def communities(graph: Sparse) -> Ints:
    """Return a label for each node. A node without edges has no community, and gets -1."""
    labels = np.full(graph.shape[0], -1, np.int32)
    nodes = np.flatnonzero(row_sizes(graph))
    louvain = Louvain(
        modularity="newman",
        shuffle_nodes=True,
        random_state=_SEED,
        return_probs=False,
        return_aggregate=False,
    )
    labels[nodes] = louvain.fit_predict(csr_matrix(graph[nodes][:, nodes]))
    return labels
