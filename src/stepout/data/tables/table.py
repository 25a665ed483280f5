"""A file's cells, before any of them is given a meaning."""

from dataclasses import dataclass, field, replace
from typing import NoReturn

import polars as pl

from stepout.errors import InputError


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str] | None
    columns: list[pl.Series]
    """Text has no spaces around it, and an empty cell is null."""
    lines: pl.Series
    """Where each row stands in the file."""
    unit: str = "line"
    skipped: dict[str, int] = field(default_factory=dict)
    """How many lines are not rows, by reason."""

    def without(self, rows: pl.Series) -> "Table":
        if not rows.any():
            return self
        kept = [column.filter(~rows) for column in self.columns]
        return replace(self, columns=kept, lines=self.lines.filter(~rows))

    def label(self, column: int) -> str:
        name = self.header and self.header[column]
        return repr(name) if name else f"column {column + 1}"

    def refuse(self, column: int, bad: pl.Series, problem: str) -> None:
        """Raise for the first row in which `bad` is true, if there is one."""
        if len(rows := bad.arg_true()):
            value = self.columns[column][rows[0]]
            shown = "empty" if value is None else repr(str(value)[:40])
            others = f" ({len(rows):,} rows are like it)" if len(rows) > 1 else ""
            place = f"{self.name}, {self.unit} {self.lines[rows[0]]}"
            malformed(place, f"{self.label(column)} is {shown}{others}. {problem}")


def malformed(place: str, problem: str) -> NoReturn:
    raise InputError(f"{place}: {problem}")


def stripped(cells: pl.LazyFrame) -> pl.DataFrame:
    text = pl.col(pl.String).str.strip_chars()
    return cells.with_columns(pl.when(text != "").then(text)).collect(engine="streaming")
