"""The one rule by which every table's columns are found: by setting, by name, then by content."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, NoReturn

import polars as pl

from stepout.data.tables.names import Tiers, is_column_name, plain, stem
from stepout.data.tables.table import Table
from stepout.data.tables.values import present, texts
from stepout.errors import InputError

_SAMPLE = 5000
Test = Callable[[pl.Series], bool]
"""It judges a sample of a column's filled cells."""


class Role(NamedTuple):
    key: str
    """Its setting under dataset.columns."""
    names: Tiers
    holds: Test | None = None
    """What it holds, by which it is found without a header. An id has none, and goes by place."""
    evident: Test | None = None
    """What gives it away even under an unknown name."""


class Columns:
    """Each column has one role at most."""

    def __init__(self, table: Table, given: Mapping[str, str | int | None]) -> None:
        """`given` holds the settings that speak of this table."""
        header = table.header or [str(column.first() or "") for column in table.columns]
        # A frame without column names has them numbered, and pandas saves its index before them.
        index = header[:1] == [""]
        if header[index:] == list(map(str, range(len(header) - index))) and (table.header or index):
            rows = slice(table.header is None, None)
            columns = [column[rows] for column in table.columns[index:]]
            table = replace(table, header=None, columns=columns, lines=table.lines[rows])
        self.table, self.given = table, {k: v for k, v in given.items() if v is not None}
        self.taken: dict[str, int] = {}
        self.taken = {k: self._given(k, v) for k, v in self.given.items() if v != "none"}

    def find(self, role: Role, *twins: str) -> int | None:
        """Return the role's column. `twins` are roles that go by the same names, and follow it."""
        keys = [key for key in (role.key, *twins) if key not in self.taken | self.given]
        if keys:
            found = self.named(role.names, len(keys))
            if self.table.header is None:
                found = self.holding(role.holds) if role.holds else self.free()[: len(keys)]
            elif role.evident and not found:
                found = self.holding(role.evident)
            if len(found) > len(keys):
                labels = " and ".join(map(self.table.label, found))
                self.doubt(keys[0], f"{labels} could each be the {keys[0]}", found)
            self.taken.update(zip(keys, found, strict=False))
        return self.taken.get(role.key)

    def require(self, role: Role) -> int:
        column = self.find(role)
        if column is None:
            self.doubt(role.key, f"no column is clearly the {role.key}")
        return column

    def free(self) -> list[int]:
        filled = (
            k for k, cells in enumerate(self.table.columns) if cells.count() or not len(cells)
        )
        return [k for k in filled if k not in self.taken.values()]

    def named(self, tiers: Tiers, least: int = 1) -> list[int]:
        """List the free columns of the first tier with enough. `artist_id` goes before `artist`."""
        names = {
            k: n for k, n in enumerate(self.table.header or []) if k not in self.taken.values()
        }
        for tier in tiers:
            found = {k: name for k, name in names.items() if stem(name) in tier}
            with_id = {stem(name) for name in found.values() if plain(name) != stem(name)}
            if len(kept := [k for k, name in found.items() if plain(name) not in with_id]) >= least:
                return kept
        return []

    def holding(self, test: Test, among: Sequence[int] | None = None) -> list[int]:
        """List those of these columns, or of the free ones, whose cells pass the test."""
        found = []
        for k in self.free() if among is None else among:
            cells = self.table.columns[k].drop_nulls()
            if not (cells.dtype.is_nested() or cells.dtype == pl.Binary):
                some = replace(self.table, columns=[cells.gather_every(1 + len(cells) // _SAMPLE)])
                if len(sample := present(texts(some, 0)).drop_nulls()) and test(sample):
                    found.append(k)
        return found

    def doubt(self, key: str, problem: str, among: Sequence[int] = ()) -> NoReturn:
        header, width = self.table.header, len(self.table.columns)
        listed = f"the columns {', '.join(map(repr, header or []))}"
        example = (header[among[0]] if header else among[0] + 1) if among else "COLUMN"
        optional = key not in ("user", "item", "source", "target", "item_id")
        raise InputError(
            f"{self.table.name}: {problem}. "
            f"It has {listed if header else f'{width} column(s) and no header'}. "
            f"Decide by name or number, as in dataset.columns.{key}={example}"
            + (f", or use none with dataset.columns.{key}=none." if optional else ".")
        )

    def note(self) -> str:
        """Say what was read. A first row that may not be a real header is never quoted."""
        named = [value for value in self.given.values() if isinstance(value, str)]
        sure = sum(is_column_name(name, named) for name in self.table.header or [])
        table = (
            self.table
            if sure >= min(2, len(self.table.columns))
            else replace(self.table, header=None)
        )
        skipped = "".join(f", {n:,} line(s) {why}" for why, n in table.skipped.items() if n)
        roles = ", ".join(f"{key} = {table.label(k)}" for key, k in self.taken.items())
        unused = f"; not used: {', '.join(map(table.label, self.free()))}" if self.free() else ""
        return f"{Path(table.name).name}: {len(table.lines):,} rows{skipped}; {roles}{unused}"

    def _given(self, key: str, value: str | int) -> int:
        header = list(enumerate(self.table.header or []))
        if isinstance(value, int):
            found = [value - 1] if 0 < value <= len(self.table.columns) else []
        else:
            found = [k for k, name in header if name == value]
            found = found or [k for k, name in header if plain(name) == plain(value)]
        if len(found) != 1:
            self.doubt(key, f"dataset.columns.{key}={value} names no single column")
        return found[0]
