"""A run's ids and names, and lists in terms of them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stepout.arrays import Floats, Ints
from stepout.atomic import opened
from stepout.data.vocabulary import Vocabulary
from stepout.runs.folder import Folder

if TYPE_CHECKING:
    from stepout.ranking.lists import Lists


def scan(path: Path) -> pl.LazyFrame:
    """Scan a table of a run. It is opened once, so a rerun cannot swap it in mid-query."""
    with opened(path) as file:
        table = pl.scan_parquet(file, hive_partitioning=False)
        table.collect_schema()  # reads the footer, which a cut-off file lacks
    return table


def _read(path: Path, *columns: str) -> list[Any]:
    """Read columns of a table as Arrow arrays.

    polars would read in its thread pool, on which a process hangs if it was forked after a query.
    """
    from pyarrow.parquet import ParquetFile

    with opened(path) as file:
        table = ParquetFile(file, pre_buffer=False).read(list(columns), use_threads=False)
        return [table[name].combine_chunks() for name in columns]


def _as_numpy(column: Any) -> NDArray[Any]:
    """View a column of numbers. Arrow's own `to_numpy` would import pandas."""
    return np.from_dlpack(column)


def load_excluded_items(folder: Folder) -> Ints:
    """Load the items that are excluded for everyone."""
    users, items = _read(folder.excluded, "user", "item")
    # Arrow does this, for even the `is_null` of a polars series is a query.
    return _as_numpy(items.filter(users.is_null()))


def load_strangers(folder: Folder) -> tuple[Vocabulary, Ints, Ints]:
    """Load those who are no users but have, dislike or must not get some items.

    The items of number k are `items[starts[k] : starts[k + 1]]`. Return the ids, starts and items.
    """
    if folder.strangers.exists():  # format 1 does not record them
        ids, items = _read(folder.strangers, "user", "items")
        if len(ids):
            return Vocabulary(pl.Series(ids)), _as_numpy(items.offsets), _as_numpy(items.values)
    return Vocabulary(pl.Series(dtype=pl.String)), np.zeros(1, np.int64), np.zeros(0, np.int32)


def as_grid(
    users: Ints, ranks: Ints, items: Ints, scores: Floats, shape: tuple[int, int]
) -> tuple[Ints, Floats]:
    """Lay out lists' items and scores as users × N. An empty place has the item -1."""
    item_grid, score_grid = np.full(shape, -1, np.int32), np.zeros(shape, scores.dtype)
    item_grid[users, ranks - 1], score_grid[users, ranks - 1] = items, scores
    return item_grid, score_grid


class Catalogue:
    """This holds the ids of a run's users and items, and the items' names."""

    def __init__(self, folder: Folder) -> None:
        (users,), (items, names) = _read(folder.users, "id"), _read(folder.items, "id", "name")
        self.users, self.items = (Vocabulary(pl.Series("id", ids)) for ids in (users, items))
        self.names = pl.Series("name", names)
        self.has_names = self.names.null_count() < len(self.names)

    def read_lists(self, path: Path, n: int) -> tuple[Ints, Floats]:
        """Read a table of lists of at most n, as `as_grid` lays them out."""

        def numbers(ids: Any, vocabulary: Vocabulary) -> Ints:
            coded = ids.dictionary_encode()
            return vocabulary.find(coded.dictionary.to_pylist()).take(_as_numpy(coded.indices))

        users, items, ranks, scores = _read(path, "user", "item", "rank", "score")
        users, items = numbers(users, self.users), numbers(items, self.items)
        shape = len(self.users), n
        return as_grid(users, _as_numpy(ranks), items, _as_numpy(scores), shape)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    def table(self, lists: "Lists", with_names: bool = False) -> pl.DataFrame:
        """Return user, item, rank and score, and name if it is asked for and some item has one."""
        table = pl.DataFrame(
            {
                "user": self.users.decode(lists.users),
                "item": self.items.decode(lists.items),
                "rank": pl.Series(lists.ranks, dtype=pl.Int64),
                "score": lists.scores,
            }
        )
        if with_names and self.has_names:
            return table.with_columns(name=self.names.gather(lists.items))
        return table
