"""CSV in which users' text stays text when a spreadsheet opens it."""

from pathlib import Path
from typing import IO

import polars as pl

_FORMULA = r"^[=+\-@\t\r]"
# These can call nothing, and many of Yelp's ids start with a minus.
_PLAIN = r"^(-[A-Za-z0-9_-]*|[+-][0-9.]+)$"


def write_csv(table: pl.DataFrame, out: Path | IO[bytes]) -> None:
    """Write the table, with an apostrophe before each cell that would be run as a formula."""
    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN)
    table.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep()).write_csv(
        out
    )
