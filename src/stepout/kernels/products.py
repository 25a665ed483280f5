"""Products of a sparse matrix A, given by its CSR arrays, with C-contiguous float32 matrices."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import get_num_threads, njit, prange, types
from numba.core import cgutils
from numba.extending import intrinsic

from stepout.arrays import Floats, Ints, Sparse

# LLVM vectorises a loop in steps longer than a row of 32, which leaves all the work to its scalar
# remainder. The two row operations below are therefore spelt out in vectors of this many floats.
_LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), _LANES)
_FAST = ("fast",)
_AHEAD = 12


def _row(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> tuple[Any, Any]:
    """A pointer to the vectors of array[row], and how many whole ones there are."""
    struct = context.make_array(kind)(context, builder, array)
    width = builder.extract_value(struct.shape, 1)
    start = builder.gep(struct.data, [builder.mul(row, width)])
    return builder.bitcast(start, _VECTOR.as_pointer()), builder.udiv(width, width.type(_LANES))


@intrinsic
def _add_vectors(_: Any, out: Any, i: Any, x: Any, j: Any, scale: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target, count = _row(context, builder, signature.args[0], *args[:2])
        source, _ = _row(context, builder, signature.args[2], *args[2:4])
        first = builder.insert_element(_VECTOR(None), args[4], ir.IntType(32)(0))
        scales = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _LANES)(None))
        with cgutils.for_range(builder, count) as loop:
            at = builder.gep(target, [loop.index])
            term = builder.load(builder.gep(source, [loop.index]), align=4)
            term = builder.fmul(scales, term, flags=_FAST)
            builder.store(builder.fadd(builder.load(at, align=4), term, flags=_FAST), at, align=4)

    return types.void(out, types.intp, x, types.intp, types.float32), emit


@intrinsic
def _dot_vectors(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, count = _row(context, builder, signature.args[0], *args[:2])
        second, _ = _row(context, builder, signature.args[2], *args[2:])
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range(builder, count) as loop:
            a, b = (
                builder.load(builder.gep(row, [loop.index]), align=4) for row in (first, second)
            )
            term = builder.fmul(a, b, flags=_FAST)
            builder.store(builder.fadd(builder.load(total), term, flags=_FAST), total)
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{_LANES}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [ir.FloatType()(0), builder.load(total)], fastmath=_FAST)

    return types.float32(left, types.intp, right, types.intp), emit


@intrinsic
def _prefetch(_: Any, x: Any, j: Any) -> Any:
    """Start to load x[j]. Rows are read in no order, so the loops mostly wait for memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row, count = _row(context, builder, signature.args[0], *args)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [row.type, word, word, word])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        with cgutils.for_range(builder, count) as loop:
            # For reading, into every cache level, as data.
            builder.call(prefetch, [builder.gep(row, [loop.index]), word(0), word(3), word(1)])

    return types.void(x, types.intp), emit


@njit(inline="always")
def _add_row(out: Floats, i: int, x: Floats, j: int, scale: float) -> None:
    """out[i] += scale · x[j]."""
    _add_vectors(out, i, x, j, scale)  # type: ignore[call-arg]  # numba passes the first
    for d in range(x.shape[1] // _LANES * _LANES, x.shape[1]):
        out[i, d] += np.float32(scale) * x[j, d]


@njit(inline="always")
def _dot(left: Floats, i: int, right: Floats, j: int) -> float:
    total: float = _dot_vectors(left, i, right, j)  # type: ignore[call-arg]
    for d in range(left.shape[1] // _LANES * _LANES, left.shape[1]):
        total += left[i, d] * right[j, d]
    return total


@njit(inline="always")
def _band(indptr: Ints, band: int, bands: int) -> tuple[int, int]:
    """The rows of one of several bands with equally many entries."""
    share = np.int64(indptr[-1]) / bands
    stop = len(indptr) - 1 if band == bands - 1 else np.searchsorted(indptr, share * (band + 1))
    return int(np.searchsorted(indptr, share * band)), int(stop)


@njit(parallel=True, cache=True)
def _gather(
    indptr: Ints, indices: Ints, values: Floats, x: Floats, base: Floats, out: Floats, threads: int
) -> None:
    last = len(indices) - 1
    for band in prange(threads):
        start, stop = _band(indptr, band, threads)
        for row in range(start, stop):
            for d in range(out.shape[1]):
                out[row, d] = 0
            if len(base):
                _add_row(out, row, base, row, 1.0)
            for k in range(indptr[row], indptr[row + 1]):
                _prefetch(x, indices[min(k + _AHEAD, last)])  # type: ignore[call-arg]
                _add_row(out, row, x, indices[k], values[k])


@njit(parallel=True, cache=True)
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
            for d in range(out.shape[1]):
                out[row, d] = 0
        owned = np.empty(longest + 1, np.uint32)
        for row in range(len(indptr) - 1):
            count = 0
            # Filtering without a branch: a test per entry would be mispredicted half the time.
            for k in range(indptr[row], indptr[row + 1]):
                owned[count] = k
                count += (low <= indices[k]) & (indices[k] < high)
            for j in range(count):
                _add_row(out, indices[owned[j]], x, row, values[owned[j]])


@njit(parallel=True, cache=True)
def _dots(
    indptr: Ints, indices: Ints, left: Floats, right: Floats, out: Floats, threads: int
) -> None:
    last = len(indices) - 1
    for band in prange(threads):
        start, stop = _band(indptr, band, threads)
        for row in range(start, stop):
            for k in range(indptr[row], indptr[row + 1]):
                _prefetch(right, indices[min(k + _AHEAD, last)])  # type: ignore[call-arg]
                out[k] = _dot(left, row, right, indices[k])


@njit(parallel=True, cache=True)
def _unit_rows(x: Floats, slopes: Floats, out: Floats) -> None:
    for row in prange(len(x)):
        for d in range(out.shape[1]):
            out[row, d] = 0
        square = _dot(x, row, x, row)
        if square > 0:
            scale = np.float32(1) / np.sqrt(square)
            if len(slopes):
                _add_row(out, row, slopes, row, scale)
                scale *= -_dot(x, row, slopes, row) / square
            _add_row(out, row, x, row, scale)


def unit_rows(x: Floats, slopes: Floats | None = None) -> Floats:
    """The rows of x at length 1, or at 0 if they are 0. Given that result's slopes, those of x."""
    out = _empty(*x.shape)
    slopes = out[:0] if slopes is None else _dense(slopes.reshape(x.shape), len(x))
    _unit_rows(_dense(x, len(x)), slopes, out)
    return out


def gather(matrix: Sparse, x: Floats, base: Floats | None = None) -> Floats:
    """A x, plus `base` if there is one."""
    out, x = _empty(matrix.shape[0], x.shape[1]), _dense(x, matrix.shape[1])
    base = out[:0] if base is None else _dense(base.reshape(out.shape), len(out))
    _gather(matrix.indptr, matrix.indices, matrix.data, x, base, out, get_num_threads())
    return out


def scatter(matrix: Sparse, x: Floats) -> Floats:
    """Aᵀ x."""
    out = _empty(matrix.shape[1], x.shape[1])
    x = _dense(x, matrix.shape[0])
    _scatter(matrix.indptr, matrix.indices, matrix.data, x, out, get_num_threads())
    return out


def dots(matrix: Sparse, left: Floats, right: Floats) -> Floats:
    """left[row] · right[column] for each stored entry of A, in stored order."""
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"Rows of {left.shape[1]} and {right.shape[1]} have no dot product.")
    out = np.empty(matrix.nnz, np.float32)
    left, right = _dense(left, matrix.shape[0]), _dense(right, matrix.shape[1])
    _dots(matrix.indptr, matrix.indices, left, right, out, get_num_threads())
    return out


def _dense(x: Floats, rows: int) -> Floats:
    """The loops check no bounds."""
    if len(x) != rows:
        raise ValueError(f"Expected {rows} rows, and got {len(x)}.")
    return np.ascontiguousarray(x, np.float32)


def _empty(rows: int, width: int) -> Floats:
    """Aligned to a cache line, which NumPy's arrays are not, so that no vector straddles two."""
    buffer = np.empty(rows * width + _LANES, np.float32)
    start = -buffer.ctypes.data // buffer.itemsize % _LANES
    return buffer[start : start + rows * width].reshape(rows, width)
