"""Random draws: of items that a user lacks, and of walks on a graph.

Each user or node has a random stream of its own (SplitMix64), so a draw depends neither on the
others nor on the threads.
"""

import numpy as np
from numba import njit, prange

from stepout.arrays import Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.selection import insert

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MOST_TASKS = 64


@njit(inline="always")
def _mix(state: np.uint64) -> np.uint64:
    """Turn a state of SplitMix64 into 64 random bits."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@njit(inline="always")
def _random_below(state: np.uint64, bound: int) -> np.uint64:
    """Turn a state into a whole number in [0, bound)."""
    return ((_mix(state) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)


@njit(parallel=True, cache=CACHE)
def fill_negatives(
    indptr: Ints, indices: Ints, users: Ints, starts: Ints, pool: Ints, seed: np.uint64, out: Ints
) -> None:
    """Fill out[starts[k]:starts[k + 1], 1:] with draws from `pool` that users[k] lacks.

    (indptr, indices) are the CSR arrays of what each user has. `pool` is sorted, holds all those
    items, and holds one more for each user who needs a draw.
    """
    tasks = min(len(users), _MOST_TASKS)
    for task in prange(tasks):
        owned = np.zeros(pool[-1] + 1, np.bool_)
        for k in range(len(users) * task // tasks, len(users) * (task + 1) // tasks):
            if starts[k] == starts[k + 1]:
                continue
            history = range(indptr[users[k]], indptr[users[k] + 1])
            for at in history:
                owned[indices[at]] = True
            state = _mix(seed + np.uint64(users[k]))
            for row in range(starts[k], starts[k + 1]):
                for slot in range(1, out.shape[1]):
                    while True:
                        state += _INCREMENT
                        item = pool[_random_below(state, len(pool))]
                        if not owned[item]:
                            break
                    out[row, slot] = item
            for at in history:
                owned[indices[at]] = False


@njit(parallel=True, cache=CACHE)
def draw_unowned(
    indptr: Ints, indices: Ints, users: Ints, n_items: int, size: int, seed: np.uint64
) -> tuple[Ints, Ints]:
    """Draw for each of `users` `size` distinct items that they lack, or all that they lack.

    (indptr, indices) are the CSR arrays of what each user has. The result is such a pair too, with
    a row for each of `users`.
    """
    starts = np.zeros(len(users) + 1, np.int32)
    for row, user in enumerate(users):
        starts[row + 1] = starts[row] + min(size, n_items - (indptr[user + 1] - indptr[user]))
    drawn = np.empty(starts[-1], np.int32)
    tasks = min(len(users), _MOST_TASKS)
    for task in prange(tasks):
        taken_by = np.full(n_items, -1, np.int32)
        for row in range(len(users) * task // tasks, len(users) * (task + 1) // tasks):
            for k in range(indptr[users[row]], indptr[users[row] + 1]):
                taken_by[indices[k]] = row
            state = _mix(seed + np.uint64(users[row]))
            for k in range(starts[row], starts[row + 1]):
                while True:
                    state += _INCREMENT
                    item = _random_below(state, n_items)
                    if taken_by[item] != row:
                        break
                taken_by[item] = row
                drawn[k] = item
    return starts, drawn


@njit(parallel=True, cache=CACHE)
def most_visited(
    indptr: Ints, indices: Ints, walks: int, length: int, count: int, seed: np.uint64
) -> tuple[Ints, Ints]:
    """Find, for each node of a symmetric graph, the `count` others that its walks visit most.

    Return those nodes and their numbers of visits, both nodes × count. Unused places have 0 visits.
    """
    n_nodes = len(indptr) - 1
    nodes, visits = np.zeros((n_nodes, count), np.int32), np.zeros((n_nodes, count), np.int32)
    for task in prange(_MOST_TASKS):
        tally, seen = np.zeros(n_nodes, np.int32), np.empty(walks * length, np.int32)
        for start in range(n_nodes * task // _MOST_TASKS, n_nodes * (task + 1) // _MOST_TASKS):
            if indptr[start] == indptr[start + 1]:
                continue
            state, distinct = _mix(seed + np.uint64(start)), 0
            for _ in range(walks):
                node = start
                for _ in range(length):
                    state += _INCREMENT
                    edge = np.int64(_random_below(state, indptr[node + 1] - indptr[node]))
                    node = indices[indptr[node] + edge]
                    if node != start:
                        seen[distinct] = node
                        distinct += tally[node] == 0
                        tally[node] += 1
            for node in seen[:distinct]:
                if tally[node] > visits[start, count - 1]:
                    insert(nodes[start], visits[start], node, tally[node])
                tally[node] = 0
    return nodes, visits
