"""Deciding which of a table's columns is what."""

from pathlib import Path
from typing import NoReturn

import polars as pl

from stepout.config import ColumnSettings
from stepout.data.tables.names import Tiers, plain, stem
from stepout.data.tables.table import Table
from stepout.data.tables.values import as_numbers, present
from stepout.errors import InputError


class Columns:
    """Hands out each column for one role at most, and remembers which went for what."""

    def __init__(self, table: Table, settings: ColumnSettings, *roles: str) -> None:
        """`roles` are the keys under dataset.columns that speak of this table."""
        self.table = table
        given = {role: value for role in roles if (value := getattr(settings, role)) is not None}
        self._unused = {role for role, value in given.items() if value == "none"}
        self.taken = {
            role: self._named(role, value) for role, value in given.items() if value != "none"
        }

    def optional(self, role: str, tiers: Tiers) -> int | None:
        if role not in self.taken and role not in self._unused:
            self._take_one(role, self.matching(tiers))
        return self.taken.get(role)

    def required(self, role: str, tiers: Tiers) -> int:
        """Without a header, it is the first free column."""
        if self.table.header is None and role not in self.taken:
            self._take_one(role, self.free()[:1])
        column = self.optional(role, tiers)
        if column is None:
            self.doubt(role, f"no column is clearly the {role.replace('_', ' ')}")
        return column

    def sign(self, role: str, tiers: Tiers) -> int | None:
        """Without a header, it is a free column that holds nothing but −1, 0 and 1."""
        if self.table.header is None and role not in self.taken and role not in self._unused:
            self._take_one(role, [k for k in self.free() if self._holds_signs(k)])
        return self.optional(role, tiers)

    def free(self) -> list[int]:
        return [k for k in range(len(self.table.columns)) if k not in self.taken.values()]

    def matching(self, tiers: Tiers) -> list[int]:
        """The free columns of the first tier that has any. `artist_id` goes before `artist`."""
        header = self.table.header
        if header is None:
            return []
        for tier in tiers:
            if found := [k for k in self.free() if stem(header[k]) in tier]:
                with_id = {stem(header[k]) for k in found if plain(header[k]) != stem(header[k])}
                return [k for k in found if plain(header[k]) not in with_id]
        return []

    def doubt(self, role: str, problem: str, among: list[int] | None = None) -> NoReturn:
        header, width = self.table.header, len(self.table.columns)
        listed = (
            f"Its columns are {', '.join(map(repr, header))}."
            if header
            else f"It has {width} column(s) and no header."
        )
        example = (header[among[0]] if header else among[0] + 1) if among else "NAME"
        raise InputError(
            f"{self.table.name}: {problem}. {listed} "
            f"Decide by name or number, as in dataset.columns.{role}={example}"
            + ("." if role in _NEEDED else f", or use none with dataset.columns.{role}=none.")
        )

    def note(self) -> str:
        table = self.table
        roles = ", ".join(f"{role} = {table.label(k)}" for role, k in self.taken.items())
        above = f", below {table.skipped} row(s) of title or comment" if table.skipped else ""
        return f"{Path(table.name).name}: {len(table.lines):,} rows{above}; {roles}"

    def _take_one(self, role: str, found: list[int]) -> None:
        if len(found) > 1:
            labels = " and ".join(map(self.table.label, found))
            self.doubt(role, f"{labels} could each be the {role.replace('_', ' ')}", found)
        if found:
            self.taken[role] = found[0]

    def _named(self, role: str, value: str | int) -> int:
        header = self.table.header or []
        if isinstance(value, int):
            found = [value - 1] if 0 < value <= len(self.table.columns) else []
        else:
            found = [k for k, name in enumerate(header) if name == value] or [
                k for k, name in enumerate(header) if plain(name) == plain(value)
            ]
        if len(found) != 1:
            self.doubt(role, f"dataset.columns.{role}={value} names no single column")
        return found[0]

    def _holds_signs(self, column: int) -> bool:
        values = present(self.table, column).unique().drop_nulls()
        signs = as_numbers(values.head(20)).is_in(pl.Series([-1.0, 0.0, 1.0]).implode())
        return 0 < len(values) < 20 and bool(signs.fill_null(False).all())


_NEEDED = {"user", "item", "source", "target", "item_id"}
