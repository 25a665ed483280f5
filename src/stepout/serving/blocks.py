"""Answering for many users or items, a block at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from stepout.arrays import Ints
from stepout.machine import cores

_T = TypeVar("_T")
# A search holds a score for each row of its block and each item.
_SCORES_AT_ONCE = 2**21
_LEAST_ROWS, _MOST_ROWS = 16, 256


def in_search_blocks(work: Callable[[Ints], _T], numbers: Ints, n_items: int) -> list[_T]:
    """Return the results of `work` on consecutive blocks, each small enough for one search.

    One block starts no thread. The threads are Python's own and end with the call, so a fork leaves
    none behind. Unlike `kernels.threads`, this asks numba nothing, which would start its threads.
    """
    size = min(max(_SCORES_AT_ONCE // n_items, _LEAST_ROWS), _MOST_ROWS)
    if len(numbers) <= size:
        return [work(numbers)]
    with ThreadPoolExecutor(cores(None)) as pool:
        return list(pool.map(work, (numbers[k : k + size] for k in range(0, len(numbers), size))))
