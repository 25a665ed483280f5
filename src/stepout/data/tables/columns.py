"""The one rule by which every table's columns are found: by setting, by name, then by content."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, NoReturn

import polars as pl

from stepout.data.tables.names import INDEX, Tiers, are_numbered, is_column_name, plain, stem
from stepout.data.tables.table import Table
from stepout.data.tables.values import as_numbers, present, texts
from stepout.errors import InputError

_SAMPLE = 5000
Test = Callable[[pl.Series], bool]
"""A test tells from a sample of a column's filled cells whether it holds a kind of value."""


def mostly(pattern: str) -> Test:
    return lambda cells: cells.str.contains(pattern).sum() > len(cells) / 2


def are_numbers(cells: pl.Series) -> bool:
    return as_numbers(cells).count() >= len(cells) / 2


class Role(NamedTuple):
    """A role is what a column stands for, such as the user or the rating, and how it is found."""

    key: str
    """This is its setting under dataset.columns."""
    names: Tiers
    holds: Test | None = None
    """This finds the column in a table without a header. An id has no test, and goes by place."""
    evident: Test | None = None
    """This finds the column even under an unknown name."""


class Columns:
    """This assigns roles to a table's columns. Each column has one at most."""

    def __init__(self, table: Table, given: Mapping[str, str | int | None]) -> None:
        """`given` holds the settings that speak of this table."""
        self.table, self.given = table, {k: v for k, v in given.items() if v is not None}
        self.taken = {k: self._place(k, v) for k, v in self.given.items() if v != "none"}
        self.names = table.header or []
        """The header's names, or none where it only numbers the columns."""
        if self.names and are_numbered(self.names):
            self.taken |= {"index": 0} if self.names[0] in INDEX else {}
            self.names = []

    def find(self, role: Role, *twins: str) -> int | None:
        """Return the role's column. `twins` are roles that go by the same names, and follow it."""
        keys = [key for key in (role.key, *twins) if key not in self.taken | self.given]
        if keys:
            if self.names:
                found = self.named(role, len(keys))
                found = found or (self.holding(role.evident) if role.evident else [])
            else:
                found = self.holding(role.holds) if role.holds else self.free()[: len(keys)]
            if len(found) > len(keys):
                labels = " and ".join(map(self.table.label, found))
                self.doubt(keys[0], f"{labels} could each be the {keys[0]}", found)
            self.taken.update(zip(keys, found, strict=False))
        return self.taken.get(role.key)

    def free(self) -> list[int]:
        """List the columns that have no role, and are not empty."""
        others = (k for k in range(len(self.table.columns)) if k not in self.taken.values())
        return [k for k in others if self.table.columns[k].count() or self.table.lines.is_empty()]

    def named(self, role: Role, least: int = 1) -> list[int]:
        """List the free columns of the first tier with enough. `artist_id` goes before `artist`."""
        names = {k: name for k, name in enumerate(self.names) if k not in self.taken.values()}
        word = plain if role.holds else stem  # `event_id` may be an item, but is no kind of event
        for tier in role.names:
            found = {k: name for k, name in names.items() if word(name) in tier}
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
        """Refuse the table, and say which setting decides the column of the role `key`."""
        header, width = self.table.header, len(self.table.columns)
        listed = f"the columns {', '.join(map(repr, header or []))}"
        example = str(among[0] + 1) if among else "COLUMN"
        if among and header and header.count(header[among[0]]) == 1:
            example = header[among[0]]
        optional = key not in ("user", "item", "source", "target", "item_id")
        raise InputError(
            f"{self.table.name}: {problem}. "
            f"It has {listed if header else f'{width} column(s) and no header'}. "
            f"Decide by name or number, as in dataset.columns.{key}={example}"
            + (f", or use none with dataset.columns.{key}=none." if optional else ".")
        )

    def note(self) -> str:
        """Say what was read. A first row that may not be a real header is never quoted."""
        table, given = self.table, [str(value) for value in self.given.values()]
        counts = "".join(f", {n:,} line(s) {why}" for why, n in table.skipped.items() if n)
        usual_names = sum(is_column_name(name, given) for name in self.names)
        if table.header and usual_names < min(2, len(table.columns)):
            table, counts = replace(table, header=None), f"{counts}, a header of unusual names"
        roles = ", ".join(f"{key} = {table.label(k)}" for key, k in self.taken.items())
        unused = f"; not used: {', '.join(map(table.label, self.free()))}" if self.free() else ""
        note = f"{Path(table.name).name}: {len(table.lines):,} rows{counts}; {roles}{unused}"
        if not table.encoding.lower().startswith("utf"):
            # One Latin code page cannot be told from another.
            note += f"; read as {table.encoding} (if letters look wrong, set dataset.encoding)"
        return note

    def _place(self, key: str, value: str | int) -> int:
        header = list(enumerate(self.table.header or []))
        if isinstance(value, int):
            found = [value - 1] if 0 < value <= len(self.table.columns) else []
        else:
            found = [k for k, name in header if name == value]
            found = found or [k for k, name in header if plain(name) == plain(value)]
        if len(found) != 1:
            self.doubt(key, f"dataset.columns.{key}={value} names no single column")
        return found[0]
