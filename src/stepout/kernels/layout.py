"""Arrays as the compiled loops want them."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from stepout.arrays import Floats

Spare = dict[int, list[Floats]]
"""Buffers that are no longer in use, by size."""

_LINE = 16
_LARGE = 2**22
_spare: ContextVar[Spare | None] = ContextVar("spare", default=None)


def dense(x: Floats, rows: int) -> Floats:
    """The loops check no bounds."""
    if len(x) != rows:
        raise ValueError(f"Expected {rows} rows, and got {len(x)}.")
    return np.ascontiguousarray(x, np.float32)


def like(out: Floats, optional: Floats | None) -> Floats:
    """Of the shape of `out`, or else without rows, so that one compiled loop serves both cases."""
    return out[:0] if optional is None else dense(optional.reshape(out.shape), len(out))


def empty(rows: int, width: int) -> Floats:
    """Aligned to a cache line, which NumPy's arrays are not, so that no vector straddles two."""
    buffer = _buffer(rows * width + _LINE)
    start = -buffer.__array_interface__["data"][0] // buffer.itemsize % _LINE
    return buffer[start : start + rows * width].reshape(rows, width)


@contextmanager
def recycling(spare: Spare) -> Iterator[None]:
    """Large `empty` arrays come from `spare`, and go back there once nothing refers to them.

    The allocator would hand them back to the system, which clears each page again on its next use.
    """
    token = _spare.set(spare)
    try:
        yield
    finally:
        _spare.reset(token)


def _buffer(size: int) -> Floats:
    spare = _spare.get()
    if spare is None or size < _LARGE:
        return np.empty(size, np.float32)
    size += -size % 2 ** (size.bit_length() - 4)  # so that near sizes share their buffers
    free = spare.setdefault(size, [])
    memory = free.pop() if free else np.empty(size, np.float32)
    # Unlike a plain view, this one is the base of all views of it, and so outlives them.
    buffer = np.frombuffer(memory.data, np.float32)
    weakref.finalize(buffer, free.append, memory)
    return buffer
