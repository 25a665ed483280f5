"""The one place where ids, which are text, become dense integers and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import polars as pl

from stepout.arrays import Ints


@dataclass(frozen=True)
class Vocabulary:
    ids: pl.Series
    """The id at position k has the number k."""

    @classmethod
    def of(cls, ids: pl.Series) -> "Vocabulary":
        """Number the distinct ids in sorted order, which the order of the rows cannot change."""
        return cls(ids.unique().sort().alias("id"))

    def __len__(self) -> int:
        return len(self.ids)

    def numbers(self, ids: pl.Expr) -> pl.Expr:
        """Map ids to their numbers, and an unknown id to null."""
        numbers = pl.int_range(len(self), dtype=pl.Int32, eager=True)
        return ids.replace_strict(self.ids, numbers, default=None, return_dtype=pl.Int32)

    def encode(self, frame: pl.LazyFrame, column: str) -> pl.LazyFrame:
        """Replace the ids in `column` by numbers. Rows of unknown ids go, and the order is lost."""
        table = pl.LazyFrame({column: self.ids}).with_row_index("number")
        found = frame.join(table, on=column)
        return found.with_columns(pl.col("number").cast(pl.Int32).alias(column)).drop("number")

    def decode(self, numbers: Ints) -> pl.Series:
        """Map numbers back to their ids."""
        return self.ids[numbers]

    def find(self, ids: Sequence[str]) -> Ints:
        """Map a request's ids to their numbers, and an unknown id to -1, without a polars query."""
        return np.fromiter(map(self._number_of.get, ids, repeat(-1)), np.int32, len(ids))

    @cached_property
    def _number_of(self) -> dict[str, int]:
        return dict(zip(self.ids.to_list(), range(len(self)), strict=True))
