"""A file's cells, before any of them is given a meaning."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NoReturn, TypeAlias

import polars as pl

from stepout.data.limits import check_rows
from stepout.errors import InputError

Row: TypeAlias = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str] | None
    columns: list[pl.Series]
    lines: pl.Series
    """Where each row stands in the file."""
    unit: str = "line"
    skipped: int = 0
    """How many rows of title or comment stood above the table."""

    def label(self, column: int) -> str:
        return repr(self.header[column]) if self.header else f"column {column + 1}"

    def refuse(self, column: int, bad: pl.Series, problem: str) -> None:
        """Raise for the first row in which `bad` is true, if there is one."""
        rows = bad.arg_true()
        if len(rows):
            value = self.columns[column][rows[0]]
            shown = "empty" if value is None or not str(value).strip() else repr(str(value)[:40])
            others = f" ({len(rows):,} rows are like it)" if len(rows) > 1 else ""
            malformed(
                f"{self.name}, {self.unit} {self.lines[rows[0]]}",
                f"{self.label(column)} is {shown}{others}. {problem}",
            )


def malformed(place: str, problem: str) -> NoReturn:
    raise InputError(f"{place}: {problem}")


def gather(name: str, rows: Iterable[Row], width: int) -> tuple[list[pl.Series], pl.Series]:
    """The columns and lines of rows that all have `width` cells."""
    schema = {"line": pl.Int64} | {str(k): pl.String for k in range(width)}
    blocks, rows, count = [pl.DataFrame(schema=schema)], iter(rows), 0
    while True:
        # In one flat list, the cells give the garbage collector nothing to walk through.
        lines, flat = [], []
        for line, cells in islice(rows, _ROWS_AT_ONCE):
            lines.append(line)
            flat += cells
        if not lines:
            break
        check_rows(name, count := count + len(lines))
        blocks.append(
            pl.DataFrame([lines, *(flat[k::width] for k in range(width))], schema, orient="col")
        )
    numbers, *columns = pl.concat(blocks).get_columns()
    return columns, numbers
