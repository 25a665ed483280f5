"""Products of a sparse matrix A, given by its CSR arrays, with dense matrices.

A dense matrix is float32 or bfloat16, and a result has the type of its operand. Sums are always
taken in float32, each in one order whatever the number of threads.
"""

from typing import Any

import numpy as np
from numba import get_num_threads, njit, prange
from scipy.sparse import csr_array

from stepout.arrays import Floats, Int, Ints, Sparse
from stepout.kernels.caching import CACHE
from stepout.kernels.lanes import LANES, add_product, broadcast, lane_sum, load, prefetch, store
from stepout.kernels.layout import aligned_empty, contiguous, optional_operand

Span = tuple[int, int]
"""A span of rows has their first, and the one after their last."""

_PREFETCH_DISTANCE = 20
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
def _first_row(indptr: Ints, band: Int, bands: int) -> int:
    """Return the row at which a band starts, by bisection."""
    low, high = 0, len(indptr) - 1
    work = (indptr[high] + _ROW_COST * high) * band // bands
    while low < high:
        middle = (low + high) // 2
        if indptr[middle] + _ROW_COST * middle < work:
            low = middle + 1
        else:
            high = middle
    return low


@njit(cache=CACHE)
def rows_of_band(indptr: Ints, band: Int, bands: int) -> Span:
    """Return the rows of one band, when the rows are cut into bands of equal work."""
    return _first_row(indptr, band, bands), _first_row(indptr, band + 1, bands)


@njit(inline="always")
def _upcoming(indices: Ints, k: Int) -> Any:
    """Return the column of the entry to prefetch while entry k is worked on."""
    return indices[min(k + np.uint64(_PREFETCH_DISTANCE), np.uint64(len(indices) - 1))]


@njit(cache=CACHE)
def multiply_rows(
    indptr: Ints, indices: Ints, values: Floats, x: Floats, base: Floats, out: Floats, rows: Span
) -> None:
    """Write these rows of base + A·x to `out`. `base` may have no rows."""
    wide = out.shape[1] - out.shape[1] % (4 * LANES)
    for row in range(rows[0], rows[1]):
        first, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        # Four vectors at once fetch each row of x in one piece, which is nearly twice as fast.
        for at in range(0, wide, 4 * LANES):
            second, third, fourth = at + LANES, at + 2 * LANES, at + 3 * LANES
            a = b = c = d = broadcast(0)
            if len(base):
                a, b = load(base, row, at), load(base, row, second)
                c, d = load(base, row, third), load(base, row, fourth)
            for k in range(first, stop):
                value, j, upcoming = broadcast(values[k]), indices[k], _upcoming(indices, k)
                prefetch(x, upcoming, at)
                prefetch(x, upcoming, second)
                prefetch(x, upcoming, third)
                prefetch(x, upcoming, fourth)
                a = add_product(a, value, load(x, j, at))
                b = add_product(b, value, load(x, j, second))
                c = add_product(c, value, load(x, j, third))
                d = add_product(d, value, load(x, j, fourth))
            store(out, row, at, a)
            store(out, row, second, b)
            store(out, row, third, c)
            store(out, row, fourth, d)
        for at in range(wide, out.shape[1], LANES):
            sums = load(base, row, at) if len(base) else broadcast(0)
            for k in range(first, stop):
                prefetch(x, _upcoming(indices, k), at)
                sums = add_product(sums, broadcast(values[k]), load(x, indices[k], at))
            store(out, row, at, sums)


@njit(cache=CACHE)
def dot_rows(
    indptr: Ints, indices: Ints, left: Floats, right: Floats, out: Floats, rows: Span
) -> None:
    """Write left[row] · right[column] to `out`, for each entry of these rows."""
    for row in range(rows[0], rows[1]):
        for k in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            sums, upcoming = broadcast(0), _upcoming(indices, k)
            for at in range(0, left.shape[1], LANES):
                prefetch(right, upcoming, at)
                sums = add_product(sums, load(left, row, at), load(right, indices[k], at))
            out[k] = lane_sum(sums)


@njit(parallel=True, cache=CACHE)
def _sparse_matmul(
    indptr: Ints, indices: Ints, values: Floats, x: Floats, base: Floats, out: Floats, threads: int
) -> None:
    for band in prange(threads):
        multiply_rows(
            indptr, indices, values, x, base, out, rows_of_band(indptr, np.int64(band), threads)
        )


@njit(parallel=True, cache=CACHE)
def _dots(
    indptr: Ints, indices: Ints, left: Floats, right: Floats, out: Floats, threads: int
) -> None:
    for band in prange(threads):
        dot_rows(indptr, indices, left, right, out, rows_of_band(indptr, np.int64(band), threads))


@njit(parallel=True, cache=CACHE)
def _transpose(
    indptr: Ints,
    indices: Ints,
    values: Floats,
    places: Ints,
    out_indptr: Ints,
    out_indices: Ints,
    out_values: Floats,
) -> None:
    """Sort the entries by column. `places` starts as zeros, with a row for each band of A's."""
    bands = len(places)
    for band in prange(bands):
        first, stop = rows_of_band(indptr, np.int64(band), bands)
        for k in range(np.uint64(indptr[first]), np.uint64(indptr[stop])):
            places[band, np.uint64(indices[k])] += 1
    total = 0
    for column in range(places.shape[1]):
        for band in range(bands):
            places[band, column], total = total, total + places[band, column]
        out_indptr[column + 1] = total
    for band in prange(bands):
        first, stop = rows_of_band(indptr, np.int64(band), bands)
        for row in range(first, stop):
            for k in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                at = np.uint64(places[band, np.uint64(indices[k])])
                out_indices[at], out_values[at] = row, values[k]
                places[band, np.uint64(indices[k])] += 1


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
    x = contiguous(x, len(x))
    out = aligned_empty(len(x), x.shape[1], x.dtype)
    _unit_rows(x, optional_operand(out, grad), out)
    return out


def sparse_matmul(matrix: Sparse, x: Floats, base: Floats | None = None) -> Floats:
    """Return A·x, plus `base` if there is one. A is m × n, x is n × d, and `base` is m × d."""
    return _product(
        matrix.indptr, matrix.indices, matrix.data, contiguous(x, matrix.shape[1]), base
    )


def sparse_transposed_matmul(matrix: Sparse, x: Floats, values: Floats | None = None) -> Floats:
    """Return Aᵀ·x. A is m × n, and x is m × d. Any `values` stand in for A's own."""
    columns, indices = matrix.shape[1], matrix.indices
    values = contiguous(matrix.data if values is None else values, len(indices))
    # Each band counts every column, so more bands than this would cost more than they save.
    bands = max(1, min(get_num_threads(), len(indices) // max(columns, 1)))
    arrays = np.zeros(columns + 1, indices.dtype), np.empty_like(indices), np.empty_like(values)
    _transpose(matrix.indptr, indices, values, np.zeros((bands, columns), indices.dtype), *arrays)
    return _product(*arrays, contiguous(x, matrix.shape[0]), None)


def _product(indptr: Ints, indices: Ints, values: Floats, x: Floats, base: Floats | None) -> Floats:
    out = aligned_empty(len(indptr) - 1, x.shape[1], x.dtype)
    _sparse_matmul(indptr, indices, values, x, optional_operand(out, base), out, get_num_threads())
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
