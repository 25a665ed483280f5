"""Finding where a table starts, and whether it has a header. What could be data is not skipped."""

import re
from collections.abc import Collection
from dataclasses import replace
from statistics import mode
from typing import NamedTuple

import polars as pl

from stepout.data.tables.names import is_column_name
from stepout.data.tables.table import Table
from stepout.errors import InputError

HEAD_ROWS = 200
_MOST_DETAILS = 12
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_COMMENT = re.compile(r"[#%]+(\s|$)")


class Context(NamedTuple):
    """What is known before a table is opened."""

    named: Collection[str] = ()
    """The column names that the settings give."""
    ids: pl.Series = pl.Series(dtype=pl.String)
    """The ids in the tables that were read before."""
    may_be_a_list: bool = False
    """Whether one column will do, or no rows."""
    encoding: str | None = None

    def known(self, rows: list[list[str]]) -> set[str]:
        cells = pl.Series([cell for row in rows for cell in row], dtype=pl.String)
        return set(self.ids.filter(self.ids.is_in(cells.implode())))


class Layout(NamedTuple):
    titles: int
    """How many of the head's rows stand above the table."""
    header: list[str] | None
    width: int


def is_comment(cells: list[str]) -> bool:
    return _COMMENT.match(cells[0]) is not None


def usual_width(head: list[list[str]]) -> int:
    rows = [row for row in head if not is_comment(row)] or head
    return mode(map(len, rows[len(rows) // 2 :]))


def find_layout(name: str, head: list[list[str]], context: Context) -> Layout:
    """Judge by `head`, which holds the first rows that are not blank."""
    if not head:
        raise InputError(f"{name} is empty.")
    known, width = context.known(head), usual_width(head)
    least = 2 if any(sum(map(bool, row)) > 1 for row in head[len(head) // 2 :]) else 1
    shapes = [[re.sub(r"\d+", "0", cell) for cell in row] for row in head]

    def like_data(at: int, k: int, below: int) -> bool:
        """Tell whether a cell is a known id, or is spelt as one in the rows below, digits aside."""
        later = (shapes[j][k : k + 1] for j in range(below + 1, len(head)) if head[j] != head[at])
        return bool(head[at][k]) and (head[at][k] in known or [shapes[at][k]] in later)

    def names(at: int) -> int:
        """Count a row's column names, if they outweigh its cells that look like data."""
        cells = head[at]
        found = {k for k, cell in enumerate(cells) if is_column_name(cell, context.named)}
        data = {k for k in range(min(3, len(cells))) if like_data(at, k, at)}
        if any(_NUMBER.fullmatch(cell) or "@" in cell for cell in cells[:2]):
            return 0
        return len(found) if found - data and len(found) > len(data) else 0

    fits = [at for at, row in enumerate(head) if len(row) == width and sum(map(bool, row)) >= least]
    first = next((at for at in fits if not is_comment(head[at])), 0)
    # Export details, such as "Exported by, Finance", have the shape of rows.
    best = max(range(min(len(head), first + _MOST_DETAILS)), key=names)
    if names(best) >= (1 if best == first else 2):
        for at in (at for at in fits if first <= at < best):
            if like_data(at, 0, best) or any(map(str.isalpha, known.intersection(head[at]))):
                raise InputError(f"{name} has data above its header {head[best]}: {head[at]}.")
        return Layout(best, head[best], max(width, len(head[best])))
    for at, row in enumerate(head[: first + 1]):
        judged = range(min(3, len(row))) if at in fits else range(not is_comment(row))
        if any(like_data(at, k, at) for k in judged):
            return Layout(at, None, width)
    # A header of unknown names has no digit, above a column in which every cell has one.
    below = zip(*(shapes[at] for at in fits if at > first), strict=True)
    stands_out = least > 1 and not re.search(r"[\d@]", "".join(head[first]))
    stands_out = stands_out and any(all("0" in cell for cell in cells) for cells in below)
    return Layout(first, head[first] if stands_out else None, width)


def tidied(table: Table) -> Table:
    """Drop and count the empty rows, and the header's repeats in files that were joined."""
    cells = pl.DataFrame(table.columns)
    header = table.header and (table.header + [""] * cells.width)[: cells.width]
    same = (pl.nth(k).eq_missing(name or None) for k, name in enumerate(header or []))
    empty = cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
    repeat = cells.select(pl.all_horizontal(same)).to_series() if header else empty & False
    counts = {"empty": int(empty.sum()), "repeating the header": int(repeat.sum())}
    return replace(table, header=header, skipped=table.skipped | counts).without(empty | repeat)
