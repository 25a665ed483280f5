"""Finding the table among a sheet's rows: below any title, with or without a header."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

from stepout.data.tables.names import KNOWN, plain, stem
from stepout.data.tables.table import Row, Table, gather, malformed
from stepout.errors import InputError

_HEAD_ROWS = 200
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")


def find_table(name: str, rows: Iterable[Row], named: Collection[str], unit: str = "line") -> Table:
    """`named` are column names that the user gave, which mark a header as the usual ones do."""
    rows = (row for row in rows if "".join(row[1]).strip())
    head = [(line, [cell.strip() for cell in cells]) for line, cells in islice(rows, _HEAD_ROWS)]
    body = [cells for _, cells in head if not _is_comment(cells)]
    if not body:
        raise InputError(f"{name} is empty.")
    usual = Counter(len(cells) for cells in body[len(body) // 2 :]).most_common(1)[0][0]
    wide = any(_filled(cells) > 1 for cells in body[len(body) // 2 :])
    start, header = _start([cells for _, cells in head], usual, wide, set(map(plain, named)))
    width = len(header) if header else usual
    data = chain(head[start + bool(header) :], rows)
    columns, lines = gather(name, _checked(f"{name}, {unit}", data, header, width), width)
    return Table(name, header, columns, lines, unit, skipped=start)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _is_comment(cells: list[str]) -> bool:
    """A first cell such as `#python` is an id."""
    return re.match(r"[#%]+(\s|$)", cells[0]) is not None


def _start(
    head: list[list[str]], usual: int, wide: bool, named: set[str]
) -> tuple[int, list[str] | None]:
    """The row at which the table starts, and that row if it is a header."""

    def known_names(at: int) -> int:
        cells = head[at]
        if cells[0] in ("#", "%") and len(cells) > usual:
            return 0
        if _filled(cells) <= wide or any(map(_NUMBER.fullmatch, cells)):
            return 0
        others = [row for row in head if row != cells]
        count = sum(
            (stem(cell) in KNOWN or plain(cell) in named) and not _blends_in(cell, k, others)
            for k, cell in enumerate(cells)
        )
        return 0 if _is_comment(cells) and count < 2 else count

    fits = (
        at
        for at, cells in enumerate(head)
        if len(cells) == usual and _filled(cells) > wide and not _is_comment(cells)
    )
    first = next(fits, 0)
    # Export details ("Exported by, Finance") can pass for rows, but hold no long run of numbers.
    best = max(range(min(len(head), first + 12)), key=known_names)
    if known_names(best) > (best > first + 1 and wide):
        return best, head[best]
    return first, head[first] if _stands_out(head[first], head[first + 1 :]) else None


def _blends_in(cell: str, column: int, others: list[list[str]]) -> bool:
    """`user1` is data in a column with `user7`, and `friend` in one with `friend`."""
    shapes = {re.sub(r"\d+", "0", row[column]) for row in others if column < len(row)}
    return re.sub(r"\d+", "0", cell) in shapes


def _stands_out(cells: list[str], below: list[list[str]]) -> bool:
    """A header of unknown names has no digit, above a column in which every cell has one."""
    has_digit = re.compile(r"\d").search
    rows = [row for row in below if len(row) == len(cells)]
    return not has_digit("".join(cells)) and any(
        all(map(has_digit, column)) for column in zip(*rows, strict=True)
    )


def _checked(
    place: str, rows: Iterable[Row], header: list[str] | None, width: int
) -> Iterator[Row]:
    """Rows of exactly `width` cells, without comments or the header of a file joined on."""
    needed = max(k for k, cell in enumerate(header) if cell) + 1 if header else width
    first_name = header[0] if header else None
    for line, cells in rows:
        if cells[0][:1] in "#%" and _is_comment(cells):
            continue
        if cells[0] == first_name and [cell.strip() for cell in cells] == header:
            continue
        if len(cells) == width:
            yield line, cells
        elif len(cells) >= needed and not "".join(cells[width:]).strip():
            yield line, (cells + [""] * width)[:width]
        else:
            malformed(f"{place} {line}", f"{len(cells)} field(s), where the table has {needed}.")
