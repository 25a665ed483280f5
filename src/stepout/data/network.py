"""Users, items and their ties as matrices over dense integer ids."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import block_array, csr_array

from stepout.arrays import Floats, Ints, Sparse


@dataclass(frozen=True)
class Network:
    """A network holds all that a model may learn from. Features have a row per user or item."""

    interactions: Sparse
    """This is users × items, with a 1 for each interaction."""
    links: Sparse
    """This is users × users, with a 1 for each link. It is symmetric, with an empty diagonal."""
    user_features: Floats | None = None
    item_features: Floats | None = None

    @property
    def n_users(self) -> int:
        return self.interactions.shape[0]

    @property
    def n_items(self) -> int:
        return self.interactions.shape[1]

    def graph(self) -> Sparse:
        """Return the base graph's adjacency matrix, in float32."""
        return adjacency(self.links, self.interactions).astype(np.float32)


def adjacency(links: Sparse, interactions: Sparse) -> Sparse:
    """Return the symmetric adjacency matrix whose nodes are the users, and then the items."""
    # With every block in CSR, SciPy joins their rows and need not sort.
    nothing = csr_array((interactions.shape[1],) * 2, dtype=interactions.dtype)
    blocks = [[links, interactions], [interactions.T.tocsr(), nothing]]
    return block_array(blocks, format="csr", dtype=np.float64)


def indicator(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Sparse:
    """Return a float32 matrix with a 1 at each given pair, however often it is given."""
    pairs = rows.astype(np.int32), columns.astype(np.int32)
    matrix = csr_array((np.ones(len(rows), np.float32), pairs), shape=shape)
    matrix.data[:] = 1
    return matrix


def undirected(sources: Ints, targets: Ints, nodes: int) -> Sparse:
    """Return the symmetric nodes × nodes matrix with a 1 at both ends of each edge."""
    return indicator(np.r_[sources, targets], np.r_[targets, sources], (nodes, nodes))


def pattern(indptr: Ints, indices: Ints, shape: tuple[int, int]) -> Sparse:
    """Return a CSR matrix of ones that take no memory. It may store a pair twice."""
    return csr_array((np.broadcast_to(np.float32(1), len(indices)), indices, indptr), shape=shape)


def union(first: Sparse, *others: Sparse) -> Sparse:
    """Return the pairs that any of these matrices of ones has."""
    for other in others:
        first = first.maximum(other)
    return first


def without(matrix: Sparse, other: Sparse) -> Sparse:
    """Return the pairs of `matrix` that `other` lacks."""
    return (matrix > other).astype(np.float32)


def row_sizes(matrix: Sparse) -> Ints:
    """Count the stored entries of each row."""
    return np.diff(matrix.indptr)


def column_sizes(matrix: Sparse) -> Ints:
    """Count the stored entries of each column."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def entry_rows(matrix: Sparse) -> Ints:
    """Return the row of each stored entry, as `matrix.indices` gives its column."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), row_sizes(matrix))


def with_values(matrix: Sparse, values: Floats) -> Sparse:
    """Return a matrix that stores these values at the same entries."""
    return csr_array(
        (np.asarray(values, np.float32), matrix.indices, matrix.indptr), shape=matrix.shape
    )


def row_means(matrix: Sparse) -> Sparse:
    """Return the matrix whose product with x averages x over each row's entries."""
    return with_values(matrix, 1 / row_sizes(matrix)[entry_rows(matrix)])
