"""CSV in which users' text stays text when a spreadsheet opens it."""

from pathlib import Path
from typing import IO

import polars as pl

from stepout.progress import say

_FORMULA = r"^[=+\-@\t\r]"
# These can call nothing, and many of Yelp's ids start with a minus.
_PLAIN = r"^(-[A-Za-z0-9_-]*|[+-][0-9.]+)$"


def write_csv(table: pl.DataFrame, out: Path | IO[bytes]) -> None:
    """Write the table, with an apostrophe before each cell that would be run as a formula."""
    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN)
    safe = table.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
    safe.write_csv(out)
    ids = (column for column in table if column.dtype == pl.String and column.name != "name")
    if changed := sum(column.filter(column != safe[column.name]).n_unique() for column in ids):
        say(
            f"Warning: the CSV has an apostrophe before {changed:,} id(s), lest a spreadsheet run "
            "them as formulas. A program must strip it, or read a run's recommendations.parquet."
        )
