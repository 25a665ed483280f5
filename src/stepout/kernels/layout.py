"""Checking and allocating the arrays that the compiled loops work on."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from stepout.arrays import Floats

BufferPool = dict[int, list[Floats]]
"""A pool holds the buffers that are no longer in use, by size."""

_FLOATS_PER_CACHE_LINE = 16
_SMALLEST_POOLED = 2**22
_pool: ContextVar[BufferPool | None] = ContextVar("pool", default=None)


def contiguous(x: Floats, rows: int) -> Floats:
    """Return x as C-contiguous float32. Check its rows, for the loops check no bounds."""
    if len(x) != rows:
        raise ValueError(f"Expected {rows} rows, and got {len(x)}.")
    return np.ascontiguousarray(x, np.float32)


def optional_operand(out: Floats, optional: Floats | None) -> Floats:
    """Return the operand in the shape of `out`, or an array without rows in place of None.

    That way one compiled loop serves both cases.
    """
    return out[:0] if optional is None else contiguous(optional.reshape(out.shape), len(out))


def aligned_empty(rows: int, width: int) -> Floats:
    """Allocate a float32 matrix that starts at a cache line, so that no vector straddles two."""
    buffer = _buffer(rows * width + _FLOATS_PER_CACHE_LINE)
    start = -buffer.__array_interface__["data"][0] // buffer.itemsize % _FLOATS_PER_CACHE_LINE
    return buffer[start : start + rows * width].reshape(rows, width)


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


def _buffer(size: int) -> Floats:
    """Return at least `size` floats, from the current pool if there is one and they are many."""
    pool = _pool.get()
    if pool is None or size < _SMALLEST_POOLED:
        return np.empty(size, np.float32)
    size += -size % 2 ** (size.bit_length() - 4)  # so that near sizes share their buffers
    free = pool.setdefault(size, [])
    memory = free.pop() if free else np.empty(size, np.float32)
    # Unlike a plain view, this one is the base of all views of it, and so outlives them.
    buffer = np.frombuffer(memory.data, np.float32)
    weakref.finalize(buffer, free.append, memory)
    return buffer
