"""Checking and allocating the arrays that the compiled loops work on."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stepout.arrays import Floats

BufferPool = dict[int, list[NDArray[np.uint8]]]
"""A pool holds the buffers that are no longer in use, by size."""

BFLOAT16 = np.dtype(np.uint16)
"""NumPy has no bfloat16, so a matrix of this type holds its bits. See `lanes`."""

_BYTES_PER_CACHE_LINE = 64
_SMALLEST_POOLED = 2**22
_pool: ContextVar[BufferPool | None] = ContextVar("pool", default=None)


def contiguous(x: Floats, rows: int) -> Floats:
    """Return x as C-contiguous float32 or bfloat16. Check its rows: the loops check no bounds."""
    if len(x) != rows:
        raise ValueError(f"Expected {rows} rows, and got {len(x)}.")
    return np.ascontiguousarray(x, None if x.dtype == BFLOAT16 else np.float32)


def optional_operand(out: Floats, optional: Floats | None) -> Floats:
    """Return the operand in the shape of `out`, or an array without rows in place of None.

    That way one compiled loop serves both cases.
    """
    return out[:0] if optional is None else contiguous(optional.reshape(out.shape), len(out))


def aligned_empty(rows: int, width: int, dtype: DTypeLike = np.float32) -> Floats:
    """Allocate a matrix that starts at a cache line, so that no vector straddles two."""
    buffer = _buffer(rows * width * np.dtype(dtype).itemsize + _BYTES_PER_CACHE_LINE)
    return np.ndarray((rows, width), dtype, buffer, -buffer.ctypes.data % _BYTES_PER_CACHE_LINE)


@contextmanager
def reusing_buffers(pool: BufferPool) -> Iterator[None]:
    """Take large arrays from `pool`, and put them back there once nothing refers to them.

    The allocator would hand them back to the system, which clears each page again on its next use.
    Without the pool, an epoch of the joint model at ten times Yelp's size takes 1.2 to 1.5 times
    as long on two cores. At Yelp's size it makes no difference.
    """
    token = _pool.set(pool)
    try:
        yield
    finally:
        _pool.reset(token)


def _buffer(size: int) -> NDArray[np.uint8]:
    """Return at least `size` bytes, from the current pool if there is one and they are many."""
    pool = _pool.get()
    if pool is None or size < _SMALLEST_POOLED:
        return np.empty(size, np.uint8)
    size += -size % 2 ** (size.bit_length() - 4)  # so that near sizes share their buffers
    free = pool.setdefault(size, [])
    memory = free.pop() if free else np.empty(size, np.uint8)
    # Unlike a plain view, this one is the base of all views of it, and so outlives them.
    buffer = np.frombuffer(memory.data, np.uint8)
    weakref.finalize(buffer, free.append, memory)
    return buffer
