"""Running a serial loop on all the cores, a block of rows at a time.

Such a loop releases the GIL and uses none of numba's threading layers. So a server may call it from
many threads, or after a fork, and no result depends on the number of threads. `in_blocks` itself
asks numba for that number, and so is for the steps of a run, and not for a server.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from numba import get_num_threads

_T = TypeVar("_T")
_Part = TypeVar("_Part")
_ROWS_AT_ONCE = 1024


def in_parallel(work: Callable[[_Part], _T], parts: Sequence[_Part]) -> list[_T]:
    """Return the results of `work` on each of the parts. One part starts no thread."""
    if len(parts) == 1:
        return [work(parts[0])]
    with ThreadPoolExecutor(get_num_threads()) as pool:
        return list(pool.map(work, parts))


def in_blocks(work: Callable[[slice], _T], rows: int) -> list[_T]:
    """Return the results of `work` on consecutive blocks of rows."""
    starts = range(0, rows or 1, _ROWS_AT_ONCE)
    return in_parallel(work, [slice(start, start + _ROWS_AT_ONCE) for start in starts])
