"""Products of a sparse matrix A, given by its CSR arrays, with C-contiguous float32 matrices."""

import numpy as np
from numba import get_num_threads, njit, prange
from scipy.sparse import csr_array

from stepout.arrays import Floats, Ints, Sparse
from stepout.kernels.caching import CACHE
from stepout.kernels.lanes import LANES, add_product, broadcast, lane_sum, load, prefetch, store
from stepout.kernels.layout import aligned_empty, contiguous, optional_operand

_PREFETCH_DISTANCE = 24
_ENTRIES_AT_ONCE = 1024
# What a row costs besides its entries, in entries.
_ROW_COST = 3


@njit(inline="always")
def row_dot(left: Floats, i: int, right: Floats, j: int) -> float:
    """Return left[i] · right[j], inside a compiled loop."""
    sums = broadcast(0)
    for at in range(0, left.shape[1], LANES):
        sums = add_product(sums, load(left, i, at), load(right, j, at))
    found: float = lane_sum(sums)
    return found


@njit(cache=CACHE)
def _first_row(indptr: Ints, band: int, bands: int) -> int:
    """Return the row at which a band starts, when the rows are cut into bands of equal work."""
    low, high = 0, len(indptr) - 1
    work = (indptr[high] + _ROW_COST * high) * band // bands
    while low < high:
        middle = (low + high) // 2
        if indptr[middle] + _ROW_COST * middle < work:
            low = middle + 1
        else:
            high = middle
    return low


@njit(parallel=True, cache=CACHE)
def _sparse_matmul(
    indptr: Ints, indices: Ints, values: Floats, x: Floats, base: Floats, out: Floats, threads: int
) -> None:
    last = np.uint64(len(indices) - 1)
    for band in prange(threads):
        for row in range(_first_row(indptr, band, threads), _first_row(indptr, band + 1, threads)):
            for at in range(0, out.shape[1], LANES):
                sums = load(base, row, at) if len(base) else broadcast(0)
                for k in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                    prefetch(x, indices[min(k + np.uint64(_PREFETCH_DISTANCE), last)], at)
                    sums = add_product(sums, broadcast(values[k]), load(x, indices[k], at))
                store(out, row, at, sums)


@njit(parallel=True, cache=CACHE)
def _sparse_transposed_matmul(
    indptr: Ints, indices: Ints, values: Floats, x: Floats, out: Floats, threads: int
) -> None:
    """Write Aᵀ·x to `out`. Each thread owns a band of its rows, so every sum has one order."""
    longest = 0
    for row in range(len(indptr) - 1):
        longest = max(longest, indptr[row + 1] - indptr[row])
    for band in prange(threads):
        low, high = len(out) * band // threads, len(out) * (band + 1) // threads
        for row in range(low, high):
            for at in range(0, out.shape[1], LANES):
                store(out, row, at, broadcast(0))
        entries = np.empty(_ENTRIES_AT_ONCE + longest + 1, np.uint32)
        rows, count = np.empty_like(entries), 0
        for row in range(len(indptr) - 1):
            # Filtering without a branch: a test per entry would be mispredicted half the time.
            for k in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                entries[np.uint64(count)], rows[np.uint64(count)] = k, row
                count += (low <= indices[k]) & (indices[k] < high)
            if count < _ENTRIES_AT_ONCE and row < len(indptr) - 2:
                continue
            for j in range(count):
                k = entries[j]
                upcoming = indices[entries[np.uint64(min(j + _PREFETCH_DISTANCE, count - 1))]]
                for at in range(0, out.shape[1], LANES):
                    prefetch(out, upcoming, at)
                    sums = load(out, indices[k], at)
                    sums = add_product(sums, broadcast(values[k]), load(x, rows[j], at))
                    store(out, indices[k], at, sums)
            count = 0


@njit(parallel=True, cache=CACHE)
def _dots(
    indptr: Ints, indices: Ints, left: Floats, right: Floats, out: Floats, threads: int
) -> None:
    last = np.uint64(len(indices) - 1)
    for band in prange(threads):
        for row in range(_first_row(indptr, band, threads), _first_row(indptr, band + 1, threads)):
            for k in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                sums, upcoming = broadcast(0), indices[min(k + np.uint64(_PREFETCH_DISTANCE), last)]
                for at in range(0, left.shape[1], LANES):
                    prefetch(right, upcoming, at)
                    sums = add_product(sums, load(left, row, at), load(right, indices[k], at))
                out[k] = lane_sum(sums)


@njit(parallel=True, cache=CACHE)
def _unit_rows(x: Floats, grad: Floats, out: Floats) -> None:
    for row in prange(len(x)):
        square = row_dot(x, row, x, row)
        scale = x_scale = np.float32(1) / np.sqrt(square) if square > 0 else np.float32(0)
        if len(grad) and square > 0:
            x_scale = -scale * row_dot(x, row, grad, row) / square
        for at in range(0, out.shape[1], LANES):
            sums = add_product(broadcast(0), broadcast(x_scale), load(x, row, at))
            if len(grad):
                sums = add_product(sums, broadcast(scale), load(grad, row, at))
            store(out, row, at, sums)


@njit(cache=CACHE)
def _take_rows(
    indptr: Ints, indices: Ints, values: Floats, rows: Ints
) -> tuple[Floats, Ints, Ints]:
    starts = np.zeros(len(rows) + 1, indptr.dtype)
    for k, row in enumerate(rows):
        starts[k + 1] = starts[k] + indptr[row + 1] - indptr[row]
    columns, taken = np.empty(starts[-1], indices.dtype), np.empty(starts[-1], values.dtype)
    to = np.uint64(0)
    for row in rows:
        for k in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            columns[to], taken[to] = indices[k], values[k]
            to += np.uint64(1)
    return taken, columns, starts


def take_rows(matrix: Sparse, rows: Ints) -> Sparse:
    """Return matrix[rows]. SciPy's checks of the index would take longer than a small batch."""
    arrays = _take_rows(matrix.indptr, matrix.indices, matrix.data, rows)
    return csr_array(arrays, shape=(len(rows), matrix.shape[1]))


def unit_rows(x: Floats, grad: Floats | None = None) -> Floats:
    """Scale each row of x to length 1. A row of zeros stays as it is.

    Given `grad`, the gradient with respect to that result, return the gradient with respect to x
    instead.
    """
    out = aligned_empty(*x.shape)
    _unit_rows(contiguous(x, len(x)), optional_operand(out, grad), out)
    return out


def sparse_matmul(matrix: Sparse, x: Floats, base: Floats | None = None) -> Floats:
    """Return A·x, plus `base` if there is one. A is m × n, x is n × d, and `base` is m × d."""
    out, x = aligned_empty(matrix.shape[0], x.shape[1]), contiguous(x, matrix.shape[1])
    base = optional_operand(out, base)
    _sparse_matmul(matrix.indptr, matrix.indices, matrix.data, x, base, out, get_num_threads())
    return out


def sparse_transposed_matmul(matrix: Sparse, x: Floats) -> Floats:
    """Return Aᵀ·x without transposing A. A is m × n, and x is m × d."""
    out, x = aligned_empty(matrix.shape[1], x.shape[1]), contiguous(x, matrix.shape[0])
    _sparse_transposed_matmul(matrix.indptr, matrix.indices, matrix.data, x, out, get_num_threads())
    return out


def dots(matrix: Sparse, left: Floats, right: Floats) -> Floats:
    """Return left[row] · right[column] for each stored entry of A, in stored order.

    A is m × n, `left` is m × d, and `right` is n × d.
    """
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"Rows of {left.shape[1]} and {right.shape[1]} have no dot product.")
    out = np.empty(matrix.nnz, np.float32)
    left, right = contiguous(left, matrix.shape[0]), contiguous(right, matrix.shape[1])
    _dots(matrix.indptr, matrix.indices, left, right, out, get_num_threads())
    return out
