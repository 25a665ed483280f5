"""Text tables. Python looks at the first rows, and polars reads the rest."""

import csv
import io
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from stepout.arrays import Ints
from stepout.data.decoding import text_blocks
from stepout.data.limits import MAX_LINE
from stepout.data.tables.layout import (
    HEAD_ROWS,
    Context,
    find_layout,
    is_comment,
    tidied,
    usual_width,
)
from stepout.data.tables.names import is_column_name
from stepout.data.tables.table import Table, malformed, stripped

# These stand for MovieLens's `::` and for no separator, since polars wants a single byte.
_COLONS, _NONE = "\x1f", "\x1e"
_scan: Callable[..., pl.LazyFrame] = partial(pl.scan_csv, infer_schema=False, glob=False)


def read_delimited(path: Path, context: Context) -> Table:
    name, blocks = str(path), text_blocks(path, context.encoding)
    start = next(blocks, b"")
    separator = _separator(name, start.decode(), context)
    spans, head = _head(start.decode(), separator)
    layout = find_layout(name, head, context)
    first_line, last_line = spans[layout.titles]
    above = last_line if layout.header else first_line - 1
    skipped = {"above the table": first_line - 1}
    if (cells := _clean_cells(path, separator, above, layout.width)) is not None:
        lines = pl.int_range(above + 1, above + 1 + len(cells), eager=True)
        return tidied(Table(name, layout.header, cells.get_columns(), lines, skipped=skipped))

    # This first line tells polars the width, and keeps it from taking an id `x^` for zlib's mark.
    top = separator.join("x" * layout.width).encode() + b"\n"
    body = b"".join([top, start.split(b"\n", above)[-1], *blocks])
    if separator == _COLONS:
        body = body.replace(b"::", _COLONS.encode())
    elif separator == " " and (b"  " in body or b" \n" in body or b"\n " in body):
        body = re.sub(rb'("[^"\n]*")|(?<![^\n]) +| +(?=\n)|( ) +', rb"\1\2", body)
    if not layout.header and _is_adjacency_list(head[layout.titles :]):
        return _adjacency_list(name, body, separator, above)

    body, quote = _requoted(name, body, separator, above)
    cells = stripped(_scan(body, separator=separator, quote_char=quote, truncate_ragged_lines=True))
    ends, widths, last_lines = _rows(body, separator, quote)
    lines, comments = pl.Series(above + last_lines[:-1]), np.zeros(len(cells), bool)
    needed = max(k for k, cell in enumerate(layout.header or "x" * layout.width) if cell) + 1
    # A short row is refused, and not padded: the file may be cut off, or mix two forms.
    for row in np.flatnonzero((widths[1:] < needed) | (widths[1:] > layout.width)).tolist():
        for found in _head(body[ends[row] + 1 : ends[row + 1]].decode(), separator)[1]:
            comments[row] = is_comment(found) and len(found) == 1
            if not comments[row] and (len(found) < needed or any(found[layout.width :])):
                problem = f"{len(found)} field(s), where the table has {needed}."
                malformed(f"{name}, line {lines[row]}", problem)
    skipped["of comment"] = int(comments.sum())
    table = Table(name, layout.header, cells.get_columns(), lines, skipped=skipped)
    return tidied(table.without(pl.Series(comments)))


def _clean_cells(path: Path, separator: str, above: int, width: int) -> pl.DataFrame | None:
    """Have polars read the file as it is, if that is ASCII with one unpadded row on each line."""
    unwanted, lines = b"\r\t\0".replace(separator.encode(), b""), 0
    with path.open("rb") as file:
        while chunk := file.read(2**18) + file.readline(2**18):
            chunk = b"\n" + (chunk.replace(b"\r\n", b"\n") if b"\r" in chunk else chunk) + b"\n"
            if not chunk.isascii() or any(mark in chunk for mark in unwanted):
                return None
            data = np.frombuffer(chunk, np.uint8)
            if b'"' in chunk and not _strictly_quoted(data, separator):
                return None
            if b" " in chunk:
                edges = (data == ord(separator)) | (data == ord("\n")) | (data == ord('"'))
                if ((data[1:-1] == ord(" ")) & (edges[:-2] | edges[2:])).any():
                    return None
            lines += int(np.count_nonzero(data == ord("\n"))) - 1 - chunk.endswith(b"\n\n")
    options = {"separator": separator, "has_header": False, "skip_lines": above, "null_values": ""}
    with suppress(pl.exceptions.PolarsError, OSError):
        cells = _scan(path.absolute(), **options).collect(engine="streaming")
        if cells.shape == (lines - above, width) and not cells[:, -1].has_nulls():
            return cells
    return None


def _head(text: str, separator: str) -> tuple[list[tuple[int, int]], list[list[str]]]:
    """Return the first and last line, and the cells, of each of the first rows that have any."""
    csv.field_size_limit(4 * MAX_LINE)
    file = io.StringIO(text.replace("::", _COLONS) if separator == _COLONS else text)
    source = (line.strip(" \n") + "\n" for line in file)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    lines, rows, last = [], [], 0
    for cells in reader:
        if "".join(cells).strip():
            lines.append((last + 1, reader.line_num))
            # Between spaces, a comment's words must not pass for fields.
            whole = separator == " " and cells[0] in ("#", "%")
            rows.append([" ".join(cells)] if whole else [cell.strip() for cell in cells])
        if len(rows) == HEAD_ROWS:
            break
        last = reader.line_num
    return lines, rows


def _separator(name: str, text: str, context: Context) -> str:
    """Pick the separator of highest merit. Each line of a merit counts before the next."""

    def merit(separator: str) -> tuple[int, ...]:
        head = _head(text, separator)[1] or [[""]]
        rows = [row for row in head if not is_comment(row)] or head
        lower, width = rows[len(rows) // 2 :], usual_width(head)
        known = context.known(head) if context.may_be_a_list else set()
        splits = sum(len(row) > 1 for row in lower) > len(lower) / 2
        even = all(len(row) == width for row in lower)
        names = [sum(is_column_name(cell, context.named) for cell in row) for row in head[:20]]
        return (
            sum(len(known.intersection(row)) for row in head),
            splits and separator != " ",  # names, times and text hold spaces
            (splits and even) if context.may_be_a_list else max(map(len, lower)) > 1,
            width > 1 and any(n > 1 and len(head[at]) == width for at, n in enumerate(names)),
            even,
            splits and separator in ("\t", _COLONS),
            width,
        )

    merits = {mark: merit(mark) for mark in (_NONE, "\t", _COLONS, ";", ",", "|", " ")}
    best, second = sorted(merits, key=merits.__getitem__, reverse=True)[:2]
    if merits[best] == merits[second] and merits[best][-1] > 1:
        malformed(name, f"both {best!r} and {second!r} could separate its fields. Add a header.")
    return best


def _is_adjacency_list(rows: list[list[str]]) -> bool:
    """Tell whether each row is a user, who stands once, and then any number of their items."""
    numbered = all(re.fullmatch(r"[\w-]*\d[\w-]*", cell) for row in rows for cell in row)
    return numbered and len({row[0] for row in rows}) == len(rows) and len({*map(len, rows)}) > 2


def _adjacency_list(name: str, body: bytes, separator: str, above: int) -> Table:
    lines = pl.Series("text", body.decode().split("\n")[1:-1]).to_frame()
    ids = pl.col("text").str.extract_all(rf"[^\s{separator}]+")
    rows = lines.with_row_index("line", above + 1).select(
        "line", user=ids.list.first(), item=ids.list.slice(1)
    )
    pairs = rows.explode("item").drop_nulls()
    skipped = {"above the table": above, "without an item": len(rows) - pairs["line"].n_unique()}
    return Table(name, None, [pairs["user"], pairs["item"]], pairs["line"], skipped=skipped)


def _strictly_quoted(data: Ints, separator: str) -> bool:
    """Tell whether every quote opens a field, closes one, or is doubled within one."""
    quotes = np.flatnonzero(data == ord('"'))
    outside = data[quotes[::2] - 1].tobytes() + data[quotes[1::2] + 1].tobytes()
    return len(quotes) % 2 == 0 and not outside.translate(None, f'"\n{separator}'.encode())


def _requoted(name: str, body: bytes, separator: str, above: int) -> tuple[bytes, str | None]:
    """Return the text with its quotes as strict as polars needs them, and the quote character."""
    if b'"' not in body:
        return body, None
    if separator != "\t" and _strictly_quoted(np.frombuffer(body, np.uint8), separator):
        return body, '"'
    mark, pad, stray = re.escape(separator).encode(), b"" if separator == " " else b" *+", []

    def field(found: re.Match[bytes]) -> bytes:
        whole, bare = found.groups()
        if not bare and (not whole or (separator == "\t" and {*b"\t\n"} <= {*whole})):
            stray.append(found.start())
        return whole or b'"%s"' % (bare or b"").replace(b'"', b'""')

    pattern = rb'(?<![^S\n])P(?:("(?:[^"]++|"")*+")P(?![^S\n])|([^S\n"]++"[^S\n]*)|")'
    mended = re.sub(pattern.replace(b"S", mark).replace(b"P", pad), field, body)
    if stray and separator not in ("\t", _COLONS, _NONE):
        line = above + body.count(b"\n", 0, stray[0])
        malformed(f"{name}, line {line}", "a quote is misplaced or never closed.")
    # Where fields need no quotes, a stray one is text, as in `"Heroes" live`.
    return (body, None) if stray else (mended, '"')


def _rows(body: bytes, separator: str, quote: str | None) -> tuple[Ints, Ints, Ints]:
    """Return the byte at which each row ends, its number of fields, and its last line."""
    data = np.frombuffer(body, np.uint8)
    marks, breaks = (np.flatnonzero(data == ord(mark)) for mark in (separator, "\n"))
    ends = breaks
    if quote:
        quotes = np.flatnonzero(data == ord(quote))
        marks, ends = (found[quotes.searchsorted(found) % 2 == 0] for found in (marks, breaks))
    return ends, np.diff(marks.searchsorted(ends), prepend=0) + 1, breaks.searchsorted(ends) + 1
