"""The one place where ids, which are text, become dense integers and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import polars as pl

from stepout.arrays import Ints

CODED_ID = pl.Categorical(pl.Categories("ids", namespace="stepout"))
"""A column of this type stores each distinct id once, so it is small, and quick to match."""


def with_coded_ids(frame: pl.LazyFrame) -> pl.DataFrame:
    """Collect a table, with its columns of user and item ids as `CODED_ID`."""
    ids = pl.selectors.by_name("user", "item", "source", "target", require_all=False)
    return frame.with_columns(ids.cast(CODED_ID)).collect(engine="streaming")


def distinct_ids(*columns: pl.Series) -> pl.Series:
    """Return once, and as text, each id that is in any of these columns."""
    return pl.concat([column.unique() for column in columns]).unique().cast(pl.String)


@dataclass(frozen=True)
class Vocabulary:
    ids: pl.Series
    """The id at position k has the number k."""

    @classmethod
    def of(cls, *columns: pl.Series) -> "Vocabulary":
        """Number the distinct ids in sorted order, which the order of the rows cannot change."""
        return cls(distinct_ids(*columns).sort().alias("id"))

    def __len__(self) -> int:
        return len(self.ids)

    def numbers(self, ids: pl.Expr) -> pl.Expr:
        """Map ids to their numbers, and an unknown id to null."""
        numbers = pl.int_range(len(self), dtype=pl.Int32, eager=True)
        return ids.replace_strict(self.ids, numbers, default=None, return_dtype=pl.Int32)

    def encode(self, frame: pl.LazyFrame, column: str) -> pl.LazyFrame:
        """Replace the ids in `column` by numbers. Rows of unknown ids go."""
        ids = self.ids.cast(frame.collect_schema()[column])
        table = pl.LazyFrame({column: ids}).with_row_index("number")
        found = frame.join(table, on=column, maintain_order="left")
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
