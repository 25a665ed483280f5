"""Operations on tall dense matrices. The products need `serial_blas`.

BLAS's own threads would order a sum by their number. Here the blocks depend on the shape alone.
"""

import numpy as np
from numba import njit, prange

from stepout.arrays import Floats
from stepout.kernels.lanes import LANES, load, store
from stepout.kernels.layout import dense, empty, like

_ROWS = 512
_MOST_PARTS = 32


@njit(parallel=True, cache=True)
def _times(x: Floats, weights: Floats, base: Floats, out: Floats) -> None:
    for block in prange(-(-len(x) // _ROWS)):
        rows = slice(block * _ROWS, (block + 1) * _ROWS)
        np.dot(x[rows], weights, out[rows])
        if len(base):
            sums, terms = out[rows].ravel(), base[rows].ravel()
            for k in range(len(sums)):
                sums[k] += terms[k]


@njit(parallel=True, cache=True)
def _cross(left: Floats, right: Floats) -> Floats:
    count = min(-(-len(left) // _ROWS), _MOST_PARTS)
    parts = np.empty((count, left.shape[1], right.shape[1]), np.float32)
    for part in prange(count):
        rows = slice(len(left) * part // count, len(left) * (part + 1) // count)
        np.dot(left[rows].T, right[rows], parts[part])
    total: Floats = parts.sum(axis=0)
    return total


@njit(parallel=True, cache=True)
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
    return _cross(dense(left, len(left)), dense(right, len(left)))
