"""Operations on tall dense matrices. Unlike in BLAS, the order of a sum depends on shapes alone."""

from typing import Any

import numpy as np
from numba import njit, prange

from stepout.arrays import Floats
from stepout.kernels.caching import CACHE
from stepout.kernels.lanes import LANES, add_product, load, spread, store
from stepout.kernels.layout import dense, empty, like

TILE = 4
"""So many rows share each load of the other matrix. Their sums fill a processor's registers."""
_TERMS_AT_ONCE = 128
_MOST_PARTS = 32


@njit(inline="always")
def tile(x: Floats, row: int, y: Floats, first: int, column: int) -> tuple[Any, Any, Any, Any]:
    """x[row : row + TILE] · y[first : first + x's width, column : column + LANES].

    Past its end, x's last row stands in.
    """
    last = len(x) - 1
    r, s = np.uint64(min(row, last)), np.uint64(min(row + 1, last))
    t, u = np.uint64(min(row + 2, last)), np.uint64(min(row + 3, last))
    a = b = c = d = spread(0)
    for k in range(np.uint64(x.shape[1])):
        lanes = load(y, first + np.int64(k), column)
        a = add_product(a, spread(x[r, k]), lanes)
        b = add_product(b, spread(x[s, k]), lanes)
        c = add_product(c, spread(x[t, k]), lanes)
        d = add_product(d, spread(x[u, k]), lanes)
    return a, b, c, d


@njit(inline="always")
def _put(out: Floats, row: int, column: int, sums: Any, base: Floats) -> None:
    if row < len(out):
        store(
            out,
            row,
            column,
            add_product(sums, spread(1), load(base, row, column)) if len(base) else sums,
        )


@njit(cache=CACHE)
def _times_rows(x: Floats, y: Floats, base: Floats, out: Floats) -> None:
    for row in range(0, len(x), TILE):
        for column in range(0, out.shape[1], LANES):
            a, b, c, d = tile(x, row, y, 0, column)
            _put(out, row, column, a, base)
            _put(out, row + 1, column, b, base)
            _put(out, row + 2, column, c, base)
            _put(out, row + 3, column, d, base)


@njit(parallel=True, cache=CACHE)
def _times(x: Floats, weights: Floats, base: Floats, out: Floats) -> None:
    for part in prange(_MOST_PARTS):
        start, stop = len(x) * part // _MOST_PARTS, len(x) * (part + 1) // _MOST_PARTS
        _times_rows(x[start:stop], weights, base[start:stop], out[start:stop])


@njit(parallel=True, cache=CACHE)
def _cross(left: Floats, right: Floats, parts: Floats) -> None:
    for part in prange(len(parts)):
        stop, sums = len(left) * (part + 1) // len(parts), parts[part]
        for start in range(len(left) * part // len(parts), stop, _TERMS_AT_ONCE):
            end = min(start + _TERMS_AT_ONCE, stop)
            _times_rows(left[start:end].T, right[start:end], sums, sums)


@njit(parallel=True, cache=CACHE)
def _stack(top: Floats, bottom: Floats, out: Floats) -> None:
    for row in prange(len(out)):
        source, at = (top, np.int64(row)) if row < len(top) else (bottom, np.int64(row) - len(top))
        for column in range(0, out.shape[1], LANES):
            store(out, row, column, load(source, at, column))


def stack(top: Floats, bottom: Floats) -> Floats:
    out = empty(len(top) + len(bottom), top.shape[1])
    _stack(like(out[: len(top)], top), like(out[len(top) :], bottom), out)
    return out


def times(x: Floats, weights: Floats, base: Floats | None = None) -> Floats:
    """x · weights, plus `base` if there is one."""
    out = empty(len(x), weights.shape[1])
    _times(dense(x, len(x)), dense(weights, x.shape[1]), like(out, base), out)
    return out


def cross(left: Floats, right: Floats) -> Floats:
    """leftᵀ · right."""
    count = min(1 + len(left) // (4 * _TERMS_AT_ONCE), _MOST_PARTS // 2) * 2
    parts = np.zeros((count, left.shape[1], right.shape[1]), np.float32)
    _cross(dense(left, len(left)), dense(right, len(left)), parts)
    sums: Floats = parts.sum(axis=0)
    return sums
