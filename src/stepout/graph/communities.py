"""Louvain communities."""

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sknetwork.clustering import Louvain

from stepout.arrays import Ints, Sparse
from stepout.data.network import entry_rows, row_sizes

_SEED = 0
# Old communities are kept while they have this share of the modularity of new ones.
_LEAST_FIT = 0.95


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


def carried_over(last: Ints, fresh: Ints, graph: Sparse) -> Ints:
    """Return the `last` communities, unless the `fresh` ones fit the graph clearly better.

    Louvain can redraw them all for one new edge. Here a node that has none, at -1, joins that of
    most of its neighbours, or if they have none either, its fresh one.
    """
    labels = np.where(fresh < 0, -1, last)
    rows, theirs = entry_rows(graph), labels[graph.indices]
    votes = (labels[rows] < 0) & (theirs >= 0)
    if votes.any():
        counts = csr_array((np.ones(votes.sum()), (rows[votes], theirs[votes])))
        joining = np.unique(rows[votes])
        labels[joining] = counts[joining].argmax(axis=1)
    if (alone := (labels < 0) & (fresh >= 0)).any():
        labels[alone] = labels.max() + 1 + fresh[alone]
    labels[fresh >= 0] = np.unique(labels[fresh >= 0], return_inverse=True)[1]
    fits = _modularity(labels, graph) >= _LEAST_FIT * _modularity(fresh, graph)
    return labels.astype(np.int32) if fits else fresh


def _modularity(labels: Ints, graph: Sparse) -> float:
    sources, targets = labels[entry_rows(graph)], labels[graph.indices]
    return float((sources == targets).mean() - np.square(np.bincount(sources) / graph.nnz).sum())
