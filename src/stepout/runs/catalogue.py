"""A run's ids and names, and lists in terms of them."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from stepout.arrays import Ints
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


def load_excluded_items(folder: Folder) -> Ints:
    """Those that are excluded for everyone."""
    return scan(folder.excluded).filter(pl.col("user").is_null()).collect()["item"].to_numpy()


class Catalogue:
    def __init__(self, folder: Folder) -> None:
        items = scan(folder.items).collect()
        self.users = Vocabulary(scan(folder.users).collect()["id"])
        self.items = Vocabulary(items["id"])
        self.names = items["name"]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    def table(self, lists: "Lists", with_names: bool = False) -> pl.DataFrame:
        """user, item, rank, score, and name if it is asked for and some item has one."""
        table = pl.DataFrame(
            {
                "user": self.users.decode(lists.users),
                "item": self.items.decode(lists.items),
                "rank": pl.Series(lists.ranks, dtype=pl.Int64),
                "score": lists.scores,
            }
        )
        if with_names and self.names.count():
            return table.with_columns(name=self.names.gather(lists.items))
        return table
