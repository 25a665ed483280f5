"""Finding where a table starts, and whether it has a header. What could be data is not skipped."""

import re
from collections.abc import Collection
from statistics import mode
from typing import NamedTuple, TypeAlias

import polars as pl

from stepout.data.tables.names import are_numbered, is_column_name
from stepout.errors import InputError

HEAD_ROWS = 200
Head: TypeAlias = list[list[str]]
"""The cells of a file's first rows that are not blank."""

# Details of an export, such as "Exported by, Finance", have the shape of rows.
_MOST_DETAILS = 12
_NUMBER_OR_ADDRESS = re.compile(r"[-+]?\d[\d.,]*$|.*@")


class Context(NamedTuple):
    """This is what is known before a table is opened."""

    named: Collection[str] = ()
    """The settings give these column names."""
    ids: pl.Series = pl.Series(dtype=pl.String)
    """The tables that were read before hold these ids."""
    may_be_a_list: bool = False
    """If this is true, one column will do, and so will no rows."""
    encoding: str | None = None

    def known(self, head: Head) -> set[str]:
        cells = pl.Series([cell for row in head for cell in row], dtype=pl.String)
        return set(self.ids.filter(self.ids.is_in(cells.implode())))


def is_comment(row: list[str]) -> bool:
    return re.match(r"[#%]+(\s|$)", row[0]) is not None


def lower_widths(head: Head) -> list[int]:
    """Count the fields in the lower half of the rows, where no title stands."""
    rows = [row for row in head if not is_comment(row)] or head
    return [len(row) for row in rows[len(rows) // 2 :]]


def find_start(name: str, head: Head, context: Context) -> tuple[int, list[str] | None]:
    """Return the table's first row in `head`, and its cells if it is a header."""
    if not head:
        raise InputError(f"{name} is empty.")
    known, width = context.known(head), mode(lower_widths(head))
    start = _header_row(head, width, known, context.named)
    if start is None:
        # Without a header, a title cannot be told from a damaged row, so only comments are skipped.
        for at, row in enumerate(head):
            if not is_comment(row) or (len(row) == width and _like_data(row, head[at:], known)):
                return at, None
        return 0, None
    for row in head[:start]:
        holds_known_word = any(cell in known and not cell.isdigit() for cell in row)
        if not is_comment(row) and (holds_known_word or _like_data(row[:1], head[start:], known)):
            raise InputError(f"{name} has data above its header {head[start]}: {row}.")
    return start, head[start]


def _header_row(head: Head, width: int, known: set[str], named: Collection[str]) -> int | None:
    """Find the header by its usual names, or else by how it differs from the rows below."""

    def is_full(row: list[str]) -> bool:
        return len(row) == width and sum(map(bool, row)) >= min(2, width) and not is_comment(row)

    def count_names(at: int) -> int:
        names = sum(is_column_name(cell, named) for cell in head[at])
        has_values = any(map(_NUMBER_OR_ADDRESS.match, head[at][:2]))
        if not names or has_values or names <= _like_data(head[at], head[at:], known):
            return 0
        return names

    first = next((at for at, row in enumerate(head) if is_full(row)), 0)
    best = max(range(min(len(head), first + _MOST_DETAILS)), key=count_names)
    if count_names(best) >= (1 if best == first else 2):
        return best
    row, below = head[first], head[first + 1 :]
    if are_numbered(row) and not _like_data(row[:1], below, known):
        return first
    columns = zip(*filter(is_full, below), strict=True)
    digits_below = any(all(re.search(r"\d", cell) for cell in cells) for cells in columns)
    only_words = not re.search(r"[\d@]", "".join(row)) and not _like_data(row, below, known)
    return first if width > 1 and only_words and digits_below else None


def _like_data(row: list[str], others: Head, known: set[str]) -> int:
    """Count the first cells that are known ids, or are spelt as in another row, digits aside."""

    def spellings(cells: list[str]) -> list[tuple[int, str]]:
        return [(k, re.sub(r"\d+", "0", cell)) for k, cell in enumerate(cells[:3]) if cell]

    usual = {found for other in others if other != row for found in spellings(other)}
    return sum(row[k] in known or (k, spelling) in usual for k, spelling in spellings(row))
