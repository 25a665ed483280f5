"""Products of a sparse matrix A, given by its CSR arrays, with C-contiguous float32 matrices."""

import numpy as np
from numba import get_num_threads, njit, prange
from scipy.sparse import csr_array

from stepout.arrays import Floats, Ints, Sparse
from stepout.kernels.caching import CACHE
from stepout.kernels.lanes import LANES, add_product, load, prefetch, spread, store, total
from stepout.kernels.layout import dense, empty, like

_AHEAD = 24
_OWNED_AT_ONCE = 1024
# What a row costs besides its entries, in entries.
_ROW_COST = 3


@njit(inline="always")
def _dot(left: Floats, i: int, right: Floats, j: int) -> float:
    sums = spread(0)
    for at in range(0, left.shape[1], LANES):
        sums = add_product(sums, load(left, i, at), load(right, j, at))
    found: float = total(sums)
    return found


@njit(cache=CACHE)
def _first_row(indptr: Ints, band: int, bands: int) -> int:
    """Of one of several bands of rows that are equally much work."""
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
def _gather(
    indptr: Ints, indices: Ints, values: Floats, x: Floats, base: Floats, out: Floats, threads: int
) -> None:
    last = np.uint64(len(indices) - 1)
    for band in prange(threads):
        for row in range(_first_row(indptr, band, threads), _first_row(indptr, band + 1, threads)):
            for at in range(0, out.shape[1], LANES):
                sums = load(base, row, at) if len(base) else spread(0)
                for k in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                    prefetch(x, indices[min(k + np.uint64(_AHEAD), last)], at)
                    sums = add_product(sums, spread(values[k]), load(x, indices[k], at))
                store(out, row, at, sums)


@njit(parallel=True, cache=CACHE)
def _scatter(
    indptr: Ints, indices: Ints, values: Floats, x: Floats, out: Floats, threads: int
) -> None:
    """Each thread owns a band of `out`, so every sum has one fixed order."""
    longest = 0
    for row in range(len(indptr) - 1):
        longest = max(longest, indptr[row + 1] - indptr[row])
    for band in prange(threads):
        low, high = len(out) * band // threads, len(out) * (band + 1) // threads
        for row in range(low, high):
            for at in range(0, out.shape[1], LANES):
                store(out, row, at, spread(0))
        entries = np.empty(_OWNED_AT_ONCE + longest + 1, np.uint32)
        rows, count = np.empty_like(entries), 0
        for row in range(len(indptr) - 1):
            # Filtering without a branch: a test per entry would be mispredicted half the time.
            for k in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                entries[np.uint64(count)], rows[np.uint64(count)] = k, row
                count += (low <= indices[k]) & (indices[k] < high)
            if count < _OWNED_AT_ONCE and row < len(indptr) - 2:
                continue
            for j in range(count):
                k, later = entries[j], indices[entries[np.uint64(min(j + _AHEAD, count - 1))]]
                for at in range(0, out.shape[1], LANES):
                    prefetch(out, later, at)
                    sums = load(out, indices[k], at)
                    sums = add_product(sums, spread(values[k]), load(x, rows[j], at))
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
                sums, later = spread(0), indices[min(k + np.uint64(_AHEAD), last)]
                for at in range(0, left.shape[1], LANES):
                    prefetch(right, later, at)
                    sums = add_product(sums, load(left, row, at), load(right, indices[k], at))
                out[k] = total(sums)


@njit(parallel=True, cache=CACHE)
def _unit_rows(x: Floats, slopes: Floats, out: Floats) -> None:
    for row in prange(len(x)):
        square = _dot(x, row, x, row)
        scale = own = np.float32(1) / np.sqrt(square) if square > 0 else np.float32(0)
        if len(slopes) and square > 0:
            own = -scale * _dot(x, row, slopes, row) / square
        for at in range(0, out.shape[1], LANES):
            sums = add_product(spread(0), spread(own), load(x, row, at))
            if len(slopes):
                sums = add_product(sums, spread(scale), load(slopes, row, at))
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
    """matrix[rows], without SciPy's checks of the index, which take longer than a small batch."""
    arrays = _take_rows(matrix.indptr, matrix.indices, matrix.data, rows)
    return csr_array(arrays, shape=(len(rows), matrix.shape[1]))


def unit_rows(x: Floats, slopes: Floats | None = None) -> Floats:
    """The rows of x at length 1, or at 0 if they are 0. Given that result's slopes, those of x."""
    out = empty(*x.shape)
    _unit_rows(dense(x, len(x)), like(out, slopes), out)
    return out


def gather(matrix: Sparse, x: Floats, base: Floats | None = None) -> Floats:
    """A x, plus `base` if there is one."""
    out, x = empty(matrix.shape[0], x.shape[1]), dense(x, matrix.shape[1])
    _gather(matrix.indptr, matrix.indices, matrix.data, x, like(out, base), out, get_num_threads())
    return out


def scatter(matrix: Sparse, x: Floats) -> Floats:
    """Aᵀ x."""
    out, x = empty(matrix.shape[1], x.shape[1]), dense(x, matrix.shape[0])
    _scatter(matrix.indptr, matrix.indices, matrix.data, x, out, get_num_threads())
    return out


def dots(matrix: Sparse, left: Floats, right: Floats) -> Floats:
    """left[row] · right[column] for each stored entry of A, in stored order."""
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"Rows of {left.shape[1]} and {right.shape[1]} have no dot product.")
    out = np.empty(matrix.nnz, np.float32)
    left, right = dense(left, matrix.shape[0]), dense(right, matrix.shape[1])
    _dots(matrix.indptr, matrix.indices, left, right, out, get_num_threads())
    return out
