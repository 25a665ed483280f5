"""Sums over short walks in sparse matrices, at a cost that is bounded for any number of neighbours.

A long row is stored heaviest first, and a walk follows only its first entries. These loops and the
blend's use no array expression, slice assignment or sort of numba's: each takes seconds to compile.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from stepout.arrays import Floats, Int, Ints, Sparse
from stepout.errors import InputError
from stepout.kernels.caching import CACHE
from stepout.kernels.keys import largest
from stepout.kernels.threads import in_blocks

MOST_WALKED = 400
"""A walk goes on along at most so many of a node's edges."""
_MOST_ENTRIES = 2**31 - 1


def as_starts(starts: Ints) -> Ints:
    """Return the starts of some rows in 32 bits, and refuse more entries than those can count."""
    if starts[-1] > _MOST_ENTRIES:
        raise InputError(
            f"Too much data: the blend and item-kNN hold at most {_MOST_ENTRIES:,} scores, and "
            f"this run needs {starts[-1]:,}. Set blend=false, or raise dataset.k_core."
        )
    return np.asarray(starts, np.int32)


class Rows(NamedTuple):
    """These are the arrays of a CSR matrix, which the compiled loops take as one argument."""

    starts: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: Sparse) -> "Rows":
        starts, columns = as_starts(matrix.indptr), np.asarray(matrix.indices, np.int32)
        return cls(starts, columns, np.ascontiguousarray(matrix.data, np.float32))

    @classmethod
    def empty(cls, count: int) -> "Rows":
        return cls(np.zeros(count + 1, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))

    @classmethod
    def heaviest_first(cls, matrix: Sparse) -> "Rows":
        """Sort each row that a walk would cut short by falling value, and then as it is stored."""
        starts, columns, values = cls.of(matrix.copy())
        for row in np.flatnonzero(np.diff(starts) > MOST_WALKED):
            own = slice(starts[row], starts[row + 1])
            order = np.argsort(-values[own], stable=True)
            columns[own], values[own] = columns[own][order], values[own][order]
        return cls(starts, columns, values)

    @classmethod
    def joined(cls, blocks: list["Rows"]) -> "Rows":
        """Put these blocks of rows one below the other."""
        sizes = np.concatenate([[0], *(np.diff(block.starts) for block in blocks)])
        starts = as_starts(sizes.cumsum())
        columns = np.concatenate([block.columns for block in blocks])
        values = np.concatenate([block.values for block in blocks])
        return cls(starts, columns, values)

    def take(self, rows: Ints) -> "Rows":
        """Return a copy of these rows."""
        starts = self.starts[rows]
        sizes = self.starts[rows + 1] - starts
        ends = as_starts(np.concatenate([[0], sizes]).cumsum())
        stored = (starts - ends[:-1]).repeat(sizes)
        stored += np.arange(ends[-1], dtype=np.int32)
        return Rows(ends, self.columns[stored], self.values[stored])

    def placed_at(self, rows: Ints, count: int) -> "Rows":
        """Return `count` rows, with these at the ascending `rows`. The others are empty."""
        return self._replace(starts=self.starts[np.searchsorted(rows, np.arange(count + 1))])

    def entry_rows(self) -> Ints:
        """Return the row of each entry."""
        return np.arange(len(self.starts) - 1, dtype=np.int32).repeat(np.diff(self.starts))

    def block(self, rows: slice) -> "Rows":
        """Return some consecutive rows, which share these arrays."""
        return Rows(self.starts[rows.start : rows.stop + 1], self.columns, self.values)


@njit(inline="always")
def walked(rows: Rows, row: Int) -> range:
    """Return the positions of the entries of a row along which a walk goes on."""
    start = rows.starts[row]
    return range(np.uint64(start), np.uint64(min(rows.starts[row + 1], start + MOST_WALKED)))


@njit(nogil=True, cache=CACHE)
def walk(first: Rows, row: int, second: Rows, sums: Floats, reached: Ints) -> Ints:
    """Add a row of first · second, whose values are positive, to `sums`, which are all 0.

    Returns the columns that were reached, as a part of `reached`, which has one place to spare.
    """
    count = np.uint64(0)
    for j in walked(first, row):
        weight = first.values[j]
        for k in walked(second, first.columns[j]):
            column = np.uint32(second.columns[k])
            reached[count] = column
            count += np.uint64(sums[column] == 0)
            # The least float keeps a column from being counted twice, should the product vanish.
            sums[column] += weight * second.values[k] + np.float32(1e-30)
    return reached[:count]


@njit(nogil=True, cache=CACHE)
def _best_of_product(
    first: Rows, second: Rows, scales: Floats, excluded: Rows, lengths: Ints, most: int
) -> tuple[Ints, Ints, Floats]:
    starts = np.zeros(len(lengths) + 1, np.int32)
    columns, values = np.empty(most, np.int32), np.empty(most, np.float32)
    sums, reached = np.zeros(len(scales), np.float32), np.empty(len(scales) + 1, np.int32)
    for row in range(len(lengths)):
        found = walk(first, row, second, sums, reached)
        for k in range(excluded.starts[row], excluded.starts[row + 1]):
            sums[excluded.columns[k]] = 0
        scores = np.empty(len(found), np.float32)
        for k, column in enumerate(found):
            scores[k], sums[column] = sums[column] * scales[column], 0
        at = starts[row]
        for k in largest(scores, lengths[row], np.float32(0)):
            columns[at], values[at] = found[k], scores[k]
            at += 1
        starts[row + 1] = at
    return starts, columns[: starts[-1]], values[: starts[-1]]


def best_of_product(
    first: Rows, second: Rows, scales: Floats, excluded: Rows, lengths: Ints
) -> Rows:
    """Return each row's largest entries of first · second · diag(scales), largest first.

    A row has at most its length, and none of its `excluded` columns.
    """
    scales, lengths = scales.astype(np.float32), lengths.astype(np.int64)

    def some(rows: slice) -> Rows:
        block = first.block(rows), second, scales, excluded.block(rows), lengths[rows]
        return Rows(*_best_of_product(*block, lengths[rows].sum()))

    return Rows.joined(in_blocks(some, len(lengths)))
