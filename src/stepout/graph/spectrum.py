"""A graph's leading eigenpair."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import ArpackError, eigsh

from stepout.arrays import Floats, Operator, Sparse
from stepout.data.network import entry_rows

# Components whose eigenvalues have at least this ratio count as equal.
_TIE = 1 - 1e-9
_DENSE_UP_TO = 64
_MOST_RESTARTS, _MOST_FILL = 30, 8


class Eigenpair(NamedTuple):
    value: float
    vector: Floats


def leading_eigenpair(graph: Sparse, tolerance: float = 0) -> Eigenpair:
    """Return the largest eigenvalue λ₁ of an adjacency matrix, and its eigenvector z.

    z is non-negative, of unit length, and exactly 0 off the leading components. Where components
    tie for λ₁, z is the projection of the all-ones vector on their eigenvectors, so equal
    components get equal shares. A `tolerance` of 0 is the machine's precision.
    """
    ones = np.ones(graph.shape[0])
    if graph.nnz == 0:
        return Eigenpair(0.0, ones / np.linalg.norm(ones))
    _, component = connected_components(graph, directed=False)
    # A component's λ₁ is at most its largest √(A·A·1), which rules out nearly all the small ones.
    bounds = np.zeros(component.max() + 1)
    np.maximum.at(bounds, component, np.sqrt(graph @ (graph @ ones)))
    members = np.argsort(component, kind="stable")
    starts = np.searchsorted(component[members], np.arange(len(bounds) + 1))

    largest, z, values = 0.0, np.zeros_like(ones), np.zeros_like(ones)
    positions = np.empty(len(ones), graph.indices.dtype)
    for label in np.argsort(-bounds, kind="stable"):
        if bounds[label] < largest * _TIE:
            break
        nodes = members[starts[label] : starts[label + 1]]
        # No edge leaves a component, so its columns need only new numbers.
        rows, positions[nodes] = graph[nodes], np.arange(len(nodes))
        subgraph = csr_array(
            (rows.data, positions[rows.indices], rows.indptr), (len(nodes), len(nodes))
        )
        value, vector = _connected_eigenpair(subgraph, bounds[label], tolerance)
        largest, z[nodes], values[nodes] = max(largest, value), vector * vector.sum(), value
    z[values < largest * _TIE] = 0
    return Eigenpair(largest, z / np.linalg.norm(z))


def iterated_eigenpair(graph: Operator, tolerance: float) -> Eigenpair | None:
    """Find λ₁ and z by products alone, or return None if the graph is too small or slow for that.

    Off the leading components, this z is only near 0.
    """
    if graph.shape[0] <= _DENSE_UP_TO:
        return None
    try:
        # "LA", because a bipartite graph has −λ₁ too.
        return _lanczos(graph, tolerance, which="LA", maxiter=_MOST_RESTARTS)
    except ArpackError:
        return None


def _connected_eigenpair(graph: Sparse, bound: float, tolerance: float) -> Eigenpair:
    """Return the leading eigenpair of a connected graph, whose λ₁ is at most `bound`."""
    if graph.shape[0] <= _DENSE_UP_TO:
        return _last_eigenpair(*np.linalg.eigh(graph.toarray()))
    if found := iterated_eigenpair(graph, tolerance):
        return found
    # The largest eigenvalues of a long chain or ring crowd together. Inverting at the bound pulls
    # them apart, and the factors of so narrow a graph are small.
    if graph.shape[0] * _bandwidth(graph) <= _MOST_FILL * graph.nnz:
        return _lanczos(graph, tolerance, sigma=bound / _TIE)
    return _lanczos(graph, tolerance, which="LA")


def _lanczos(graph: Operator, tolerance: float, **options: Any) -> Eigenpair:
    ones = np.ones(graph.shape[0])
    return _last_eigenpair(*eigsh(graph, k=1, v0=ones, ncv=12, tol=tolerance, rng=0, **options))


def _last_eigenpair(values: Floats, vectors: Floats) -> Eigenpair:
    return Eigenpair(float(values[-1]), np.abs(vectors[:, -1]))


def _bandwidth(graph: Sparse) -> int:
    """Return how far from the diagonal an entry lies at most, with the nodes well ordered."""
    positions = reverse_cuthill_mckee(graph, symmetric_mode=True).argsort()
    return int(np.abs(positions[entry_rows(graph)] - positions[graph.indices]).max())
