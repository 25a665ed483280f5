"""The losses of a batch's pairs with their gradients, in one pass over the items' vectors.

`models.losses` defines each loss in torch, and the tests hold these loops to it. They do without
`fastmath`: numba gives a caller its own copy of such a loop, which may round otherwise, and the
process that compiles runs another copy than those that load the cache.
"""

import math

import numpy as np
from numba import njit, prange

from stepout.arrays import Floats, Ints, Sparse
from stepout.kernels.caching import CACHE
from stepout.kernels.layout import aligned_empty, contiguous
from stepout.kernels.products import dot_rows, multiply_rows, rows_of_band

COMPILED_LOSSES = ("softmax", "squared_error", "cross_entropy")
_SOFTMAX, _SQUARED_ERROR, _ = range(len(COMPILED_LOSSES))
_ONE = np.float32(1)
# The rows that this many pairs fetch are still in a core's cache when their slopes are known.
_PAIRS_AT_ONCE = 1024
# The Taylor series of 2ˣ, highest power first, is exact to float32 for |x| ≤ ½.
_POWER_OF_TWO = tuple(np.float32(math.log(2) ** k / math.factorial(k)) for k in range(6, -1, -1))
_LOG2_E, _LARGEST_EXPONENT = np.float32(1 / math.log(2)), np.float32(60)


@njit(inline="always")
def _exp(x: np.float32) -> np.float32:
    """Return eˣ, within 2⁻⁶⁰ and 2⁶⁰. Unlike the C library's, it lets LLVM vectorise a loop."""
    exponent = min(max(x * _LOG2_E, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
    whole, power = np.rint(exponent), np.float32(0)
    for term in _POWER_OF_TWO:
        power = power * (exponent - whole) + term
    return power * np.int32((np.int32(whole) + 127) << 23).view(np.float32)  # times 2^whole


@njit(cache=CACHE, error_model="numpy")
def _softmax(scale: np.float32, weights: Floats, dots: Floats, width: int) -> float:
    """Return the loss of a run of pairs, and replace each dot product by the loss's slope in it."""
    total = 0.0
    for first in range(0, len(dots), width):
        top = dots[first]
        for k in range(np.uint64(first), np.uint64(first + width)):
            top = max(top, dots[k])
        for k in range(np.uint64(first), np.uint64(first + width)):
            dots[k] = scale * (dots[k] - top)
        total -= weights[first] * dots[first]
    for k in range(len(dots)):
        dots[k] = _exp(dots[k])
    for first in range(0, len(dots), width):
        mass = np.float32(0)
        for k in range(np.uint64(first), np.uint64(first + width)):
            mass += dots[k]
        total += weights[first] * np.log(mass)
        share = scale * weights[first] / mass
        for k in range(np.uint64(first), np.uint64(first + width)):
            dots[k] *= share
        dots[first] -= scale * weights[first]
    return total


@njit(cache=CACHE, error_model="numpy")
def _pointwise(
    squared: bool, scale: np.float32, weights: Floats, dots: Floats, width: int
) -> float:
    """Do as `_softmax` does, for the squared error or the cross-entropy."""
    # A positive's loss is that of a negative with the opposite logit.
    for first in range(0, len(dots), width):
        dots[first] = -dots[first]
    total = np.float32(0)
    if squared:
        # The sum has a loop of its own, so that the other two are vectorised.
        for k in range(len(dots)):
            dots[k] = _ONE / (_ONE + _exp(-scale * dots[k]))
        for k in range(len(dots)):
            total += weights[k] * dots[k] * dots[k]
        for k in range(len(dots)):
            error = dots[k]
            dots[k] = scale * weights[k] * error * error * (_ONE - error)
    else:
        for k in range(len(dots)):
            logit = scale * dots[k]
            total += weights[k] * (max(logit, np.float32(0)) + np.log1p(_exp(-abs(logit))))
            dots[k] = scale * weights[k] / (_ONE + _exp(-logit))
    for first in range(0, len(dots), width):
        dots[first] = -dots[first]
    return float(total / 2 if squared else total)


@njit(cache=CACHE)
def _to_slopes(
    kind: int, scale: np.float32, weights: Floats, dots: Floats, width: int, first: int, stop: int
) -> float:
    if kind == _SOFTMAX:
        return _softmax(scale, weights[first:stop], dots[first:stop], width)
    return _pointwise(kind == _SQUARED_ERROR, scale, weights[first:stop], dots[first:stop], width)


@njit(parallel=True, cache=CACHE)
def _pair_loss(
    indptr: Ints,
    indices: Ints,
    kind: int,
    scale: np.float32,
    weights: Floats,
    width: int,
    left: Floats,
    right: Floats,
    losses: Floats,
    slopes: Floats,
    no_base: Floats,
    left_grad: Floats,
) -> None:
    for band in prange(len(losses)):
        rows = rows_of_band(indptr, np.int64(band), len(losses))
        dot_rows(indptr, indices, left, right, slopes, rows)
        losses[band] = _to_slopes(
            kind, scale, weights, slopes, width, indptr[rows[0]], indptr[rows[1]]
        )
        multiply_rows(indptr, indices, slopes, right, no_base, left_grad, rows)


def pair_loss(
    name: str, scale: float, pairs: Sparse, left: Floats, right: Floats, weights: Floats
) -> tuple[float, Floats, Floats]:
    """Return the loss of the logits scale · left[row] · right[column], over the stored pairs.

    `weights` is positives × (1 + negatives), in the order of the pairs. The other two results are
    the loss's gradients with respect to the pairs' dot products, and to `left`.
    """
    if left.shape[1] != right.shape[1] or weights.size != pairs.nnz:
        raise ValueError("The pairs, their weights and the vectors do not fit one another.")
    left, right = contiguous(left, pairs.shape[0]), contiguous(right, pairs.shape[1])
    losses, slopes = np.empty(1 + pairs.nnz // _PAIRS_AT_ONCE), np.empty(pairs.nnz, np.float32)
    left_grad = aligned_empty(len(left), left.shape[1], left.dtype)
    _pair_loss(
        *(pairs.indptr, pairs.indices, COMPILED_LOSSES.index(name), np.float32(scale)),
        *(contiguous(weights.ravel(), pairs.nnz), weights.shape[1], left, right),
        *(losses, slopes, left_grad[:0], left_grad),
    )
    return float(losses.sum()), slopes, left_grad
