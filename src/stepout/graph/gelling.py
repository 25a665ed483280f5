"""Gelling (Tong et al. 2012): the absent edges that raise λ₁ most."""

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import undirected, union
from stepout.graph.spectrum import leading_eigenpair

TOLERANCE = 1e-7
"""λ₁ is found to this precision. A ring's largest eigenvalues lie too close together for more."""


def best_absent_edges(graph: Sparse, z: Floats, count: int) -> Ints:
    """Return the `count` absent edges of largest z[u]·z[v], or all, best first, as edges × 2.

    With the nodes sorted by z, the pair (i, j), i < j, is beaten by the (i + 1)·j − i(i + 1)/2 − 1
    pairs before it on both sides. So the best k pairs lie under a hyperbola, with about k·log k
    others, and no n × n matrix is needed.
    """
    order, nodes, k = np.argsort(-z, kind="stable"), len(z), 2 * count
    while True:
        firsts = np.arange(min(nodes, int((2 * k) ** 0.5) + 1))
        lasts = np.minimum((k + firsts * (firsts + 1) // 2) // (firsts + 1), nodes - 1)
        sizes = (lasts - firsts).clip(0)
        i = firsts.repeat(sizes)
        j = i + 1 + np.arange(len(i)) - (sizes.cumsum() - sizes).repeat(sizes)
        pairs = np.column_stack([order[i], order[j]])
        pairs = pairs[np.argsort(-z[pairs].prod(axis=1), kind="stable")[:k]]
        absent: Ints = pairs[graph[pairs[:, 0], pairs[:, 1]] == 0]
        if len(absent) >= count or k >= nodes * (nodes - 1) // 2:
            return absent[:count]
        k *= 4


def gelling(graph: Sparse, count: int, batches: int = 1) -> Ints:
    """Return `count` new edges, as edges × 2.

    z is computed before each of the batches. The published method has one batch.
    """
    added = []
    for batch in np.array_split(np.arange(count), min(batches, count)):
        z = leading_eigenpair(graph, TOLERANCE).vector
        added.append(best_absent_edges(graph, z, len(batch)))
        graph = with_edges(graph, added[-1])
    return np.concatenate(added)


def with_edges(graph: Sparse, edges: Ints) -> Sparse:
    """Return the graph with these undirected edges added."""
    return union(graph, undirected(edges[:, 0], edges[:, 1], graph.shape[0]))
