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
    encoding: str = "utf-8"
    """The text was decoded from this."""

    def with_rows(self, cells: pl.DataFrame, lines: pl.Series) -> "Table":
        return replace(self, columns=cells.get_columns(), lines=lines)

    def without(self, rows: pl.Series, reason: str) -> "Table":
        if not rows.any():
            return self
        kept = [column.filter(~rows) for column in self.columns]
        skipped = self.skipped | {reason: int(rows.sum())}
        return replace(self, columns=kept, lines=self.lines.filter(~rows), skipped=skipped)

    def tidied(self) -> "Table":
        """Drop the empty rows, and the header's repeats in files that were joined."""
        table = self.without(self._equal_to([""] * len(self.columns)), "empty")
        if table.header:
            return table.without(table._equal_to(table.header), "repeating the header")
        return table

    def _equal_to(self, row: list[str]) -> pl.Series:
        same = self.columns[0].eq_missing(row[0] or None)
        for column, cell in zip(self.columns[1:], row[1:], strict=True):
            if same.any():
                same &= column.eq_missing(cell or None)
        return same

    def label(self, column: int) -> str:
        name = self.header and self.header[column]
        return repr(name) if name else f"column {column + 1}"

    def refuse(self, column: int, bad: pl.Series, problem: str) -> None:
        """Raise for the first row in which `bad` is true, if there is one."""
        if len(rows := bad.arg_true()):
            value = self.columns[column].gather(rows[:1]).to_list()[0]
            shown = "empty" if value is None else repr(str(value)[:40])
            others = f" ({len(rows):,} rows are like it)" if len(rows) > 1 else ""
            place = f"{self.name}, {self.unit} {self.lines[rows[0]]}"
            malformed(place, f"{self.label(column)} is {shown}{others}. {problem}")


def malformed(place: str, problem: str) -> NoReturn:
    raise InputError(f"{place}: {problem}")


def stripped(cells: pl.LazyFrame) -> pl.DataFrame:
    text = pl.col(pl.String).str.strip_chars()
    return cells.with_columns(pl.when(text != "").then(text)).collect(engine="streaming")
