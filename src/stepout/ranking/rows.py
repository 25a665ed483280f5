"""A few users' items or friends, as the loops that answer requests take them."""

from collections.abc import Sequence

import numpy as np

from stepout.arrays import Ints, Sparse
from stepout.kernels.search import Rows, take


def rows_of(matrix: Sparse) -> Rows:
    """Return all of a matrix's rows, each in ascending order."""
    matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    return Rows(np.asarray(matrix.indptr, np.int32), np.asarray(matrix.indices, np.int32))


def taken(rows: Rows, numbers: Ints) -> Rows:
    return Rows(*take(rows, numbers))


def one_row(*parts: Ints | Sequence[int]) -> Rows:
    """Return a single row, with the numbers that any of the parts has."""
    indices = np.unique(np.concatenate(parts).astype(np.int32))
    return Rows(np.array([0, len(indices)], np.int32), indices)
