"""Products of dense matrices with many rows, whose sums have one order on any threads.

torch's products repeat bit for bit only on one thread. With them, on two cores, an epoch on Yelp
takes 1.6 times as long for PinSage, and 1.3 times for DiffNet with features.
"""

from typing import Any

import numpy as np
from numba import njit, prange
from numpy.typing import DTypeLike

from stepout.arrays import Floats
from stepout.kernels.caching import CACHE
from stepout.kernels.lanes import LANES, add_product, broadcast, load, store
from stepout.kernels.layout import aligned_empty, contiguous, optional_operand

TILE = 4
"""So many rows share each load of the other matrix. Their sums fill a processor's registers."""
_TERMS_AT_ONCE = 128
_MOST_PARTS = 32


@njit(inline="always")
def tile(x: Floats, row: int, y: Floats, first: int, column: int) -> tuple[Any, Any, Any, Any]:
    """Return x[row : row + TILE] · y[first : first + x's width, column : column + LANES].

    The result is one vector for each row. Past the end of x, its last row stands in.
    """
    last = len(x) - 1
    r, s = np.uint64(min(row, last)), np.uint64(min(row + 1, last))
    t, u = np.uint64(min(row + 2, last)), np.uint64(min(row + 3, last))
    a = b = c = d = broadcast(0)
    for k in range(np.uint64(x.shape[1])):
        lanes = load(y, first + np.int64(k), column)
        a = add_product(a, broadcast(x[r, k]), lanes)
        b = add_product(b, broadcast(x[s, k]), lanes)
        c = add_product(c, broadcast(x[t, k]), lanes)
        d = add_product(d, broadcast(x[u, k]), lanes)
    return a, b, c, d


@njit(inline="always")
def _store_sum(out: Floats, row: int, column: int, sums: Any, base: Floats) -> None:
    """Store a vector, plus its part of `base` if that has rows. A row past the end is skipped."""
    if row < len(out):
        store(
            out,
            row,
            column,
            add_product(sums, broadcast(1), load(base, row, column)) if len(base) else sums,
        )


@njit(cache=CACHE)
def _matmul_rows(x: Floats, y: Floats, base: Floats, out: Floats) -> None:
    for row in range(0, len(x), TILE):
        for column in range(0, out.shape[1], LANES):
            a, b, c, d = tile(x, row, y, 0, column)
            _store_sum(out, row, column, a, base)
            _store_sum(out, row + 1, column, b, base)
            _store_sum(out, row + 2, column, c, base)
            _store_sum(out, row + 3, column, d, base)


@njit(parallel=True, cache=CACHE)
def _matmul(x: Floats, weights: Floats, base: Floats, out: Floats) -> None:
    for part in prange(_MOST_PARTS):
        start, stop = len(x) * part // _MOST_PARTS, len(x) * (part + 1) // _MOST_PARTS
        _matmul_rows(x[start:stop], weights, base[start:stop], out[start:stop])


@njit(parallel=True, cache=CACHE)
def _transposed_matmul(left: Floats, right: Floats, parts: Floats) -> None:
    for part in prange(len(parts)):
        stop, sums = len(left) * (part + 1) // len(parts), parts[part]
        for start in range(len(left) * part // len(parts), stop, _TERMS_AT_ONCE):
            end = min(start + _TERMS_AT_ONCE, stop)
            _matmul_rows(left[start:end].T, right[start:end], sums, sums)


@njit(parallel=True, cache=CACHE)
def _copy(x: Floats, out: Floats) -> None:
    for row in prange(len(out)):
        for column in range(0, out.shape[1], LANES):
            store(out, row, column, load(x, row, column))


def stack(dtype: DTypeLike, *parts: Floats) -> Floats:
    """Return the rows of all the parts, one after another, as float32 or as bfloat16.

    Unlike torch.cat, it copies on all threads and into pooled memory.
    """
    out, start = aligned_empty(sum(map(len, parts)), parts[0].shape[1], dtype), 0
    for part in parts:
        rows = out[start : (start := start + len(part))]
        _copy(optional_operand(rows, part), rows)
    return out


def matmul(x: Floats, weights: Floats, base: Floats | None = None) -> Floats:
    """Return x·weights, plus `base` if there is one. x is n × d, and `weights` is d × e."""
    out = aligned_empty(len(x), weights.shape[1])
    _matmul(
        contiguous(x, len(x)), contiguous(weights, x.shape[1]), optional_operand(out, base), out
    )
    return out


def transposed_matmul(left: Floats, right: Floats) -> Floats:
    """Return leftᵀ·right. `left` is n × d, and `right` is n × e."""
    count = min(1 + len(left) // (4 * _TERMS_AT_ONCE), _MOST_PARTS // 2) * 2
    parts = np.zeros((count, left.shape[1], right.shape[1]), np.float32)
    _transposed_matmul(contiguous(left, len(left)), contiguous(right, len(left)), parts)
    sums: Floats = parts.sum(axis=0)
    return sums
