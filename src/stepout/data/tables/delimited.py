"""Text tables. Python looks at the first rows, and polars reads the rest."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mode

import numpy as np
import polars as pl

from stepout.arrays import Ints
from stepout.data.decoding import detect_encoding, text_blocks
from stepout.data.limits import MAX_LINE
from stepout.data.tables.layout import (
    HEAD_ROWS,
    Context,
    Head,
    find_start,
    is_comment,
    lower_widths,
)
from stepout.data.tables.names import is_column_name
from stepout.data.tables.table import Table, malformed, stripped

# These stand for MovieLens's `::` and for no separator, since polars wants a single byte.
_COLONS, _NONE = "\x1f", "\x1e"
_OPENING = 2**18
_SEPARATORS = _NONE, "\t", _COLONS, ";", ",", "|", " "
# In UTF-8, every blank beyond ASCII, and the byte order mark, starts with one of the last five.
_OTHER_BLANKS = b"\r\t\0\xc2\xe1\xe2\xe3\xef"
_SPARE_SPACES = re.compile(rb'(?P<quoted>"[^"\n]*")|(?<![^\n]) +| +(?=\n)|(?P<one> ) +')
_FIELD_WITH_QUOTES = rb"""(?<![^SEP\n]) PAD (?:
    (?P<quoted> "(?:[^"]++|"")*+" ) PAD (?![^SEP\n])
    | (?P<bare> [^SEP\n"]++ " [^SEP\n]* )  # such as: Mix 12"
    | "  # a stray one
)"""
_scan: Callable[..., pl.LazyFrame] = partial(pl.scan_csv, infer_schema=False, glob=False)


def read_delimited(path: Path, context: Context) -> Table:
    name, encoding = str(path), context.encoding or detect_encoding(path, 2 * _OPENING)
    opening = next(text_blocks(path, encoding, _OPENING), b"").decode()
    separator = _separator(name, opening, context)
    head, spans = _head(opening, separator)
    start, header = find_start(name, head, context)
    first_line, last_line = spans[start]
    above = last_line if header else first_line - 1  # the lines before the first row of data
    width = mode(lower_widths(head))
    if header:
        # A separator at the end of each row makes an empty column, which needs no name.
        is_spare = not any(cell for row in head[start:] for cell in row[len(header) :])
        header = header + [""] * (width - len(header)) if is_spare else header
        width = len(header)
    table = Table(name, header, [], pl.Series(), skipped={"above the table": first_line - 1})

    as_it_is = encoding in ("utf-8", "utf-8-sig") and path.suffix.lower() not in (".gz", ".zip")
    if as_it_is and (cells := _clean_cells(path, separator, above, width)) is not None:
        lines = pl.int_range(above + 1, above + 1 + len(cells), eager=True)
        return table.with_rows(cells, lines).tidied()
    table = replace(table, encoding=context.encoding or detect_encoding(path))
    body = b"".join(text_blocks(path, table.encoding)).split(b"\n", above)[-1]
    if separator == _COLONS:
        body = body.replace(b"::", _COLONS.encode())
    if not header and _is_adjacency_list(head[start:]):
        return _adjacency_list(table, body, separator, above)
    return _any_cells(table, body, separator, above, width).tidied()


def _head(text: str, separator: str) -> tuple[Head, list[tuple[int, int]]]:
    """Return the first rows that are not blank, and the first and last line of each."""
    csv.field_size_limit(4 * MAX_LINE)
    file = io.StringIO(text.replace("::", _COLONS) if separator == _COLONS else text)
    source = (line.strip(" \n") + "\n" for line in file)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    head, spans, last = [], [], 0
    for row in reader:
        # Between spaces, a comment's words must not pass for fields, unless they are a header.
        if separator == " " and row[:1] in (["#"], ["%"]):
            is_header = len(row) > 2 and all(is_column_name(cell, ()) for cell in row[1:])
            row = row[1:] if is_header else [" ".join(row)]
        if "".join(row).strip():
            head.append([cell.strip() for cell in row])
            spans.append((last + 1, reader.line_num))
        if len(head) == HEAD_ROWS:
            break
        last = reader.line_num
    return head, spans


def _separator(name: str, text: str, context: Context) -> str:
    """Pick the separator with the most evidence. Where none has any, the lines stay whole."""
    merits = {mark: _merit(mark, _head(text, mark)[0] or [[""]], context) for mark in _SEPARATORS}
    best, second = sorted(merits, key=merits.__getitem__, reverse=True)[:2]
    if merits[best] == merits[second] and best != _NONE:
        malformed(name, f"both {best!r} and {second!r} could separate its fields. Add a header.")
    return best


def _merit(separator: str, head: Head, context: Context) -> tuple[int, ...]:
    """List the evidence for a separator, the weightiest first."""
    widths = lower_widths(head)
    width, is_even = mode(widths), len(set(widths)) == 1
    known = context.known(head) if context.may_be_a_list else set()
    known_ids = sum(cell in known for row in head for cell in row)
    has_header = any(
        len(row) == width and sum(is_column_name(cell, context.named) for cell in row) > 1
        for row in head[:20]
    )
    # Names, times and text hold spaces, so spaces come last, and split a list only on evidence.
    splits_by_mark = width > 1 and separator != " "
    splits = (splits_by_mark or has_header) if context.may_be_a_list else max(widths) > 1
    if not splits:
        return (known_ids,)
    is_rare_in_text = separator in ("\t", _COLONS)
    return known_ids, splits_by_mark, has_header, is_even, is_rare_in_text, width


def _clean_cells(path: Path, separator: str, above: int, width: int) -> pl.DataFrame | None:
    """Have polars read a file as it is, if that has one whole, unpadded row on each line."""
    options = {"separator": separator, "has_header": False, "skip_lines": above, "null_values": ""}
    with ThreadPoolExecutor(1) as beside, suppress(pl.exceptions.PolarsError, OSError):
        lines = beside.submit(_count_clean_lines, path, separator)
        cells = _scan(path.absolute(), **options).collect(engine="streaming")
        if (above + len(cells), cells.width) == (lines.result(), width):
            return None if cells[:, -1].has_nulls() else cells  # polars pads a short row
    return None


def _count_clean_lines(path: Path, separator: str) -> int | None:
    """Count a file's lines, or give None at the first padded field or loose quote."""
    other_blanks, lines = _OTHER_BLANKS.replace(separator.encode(), b""), 0
    with path.open("rb") as file:
        file.seek(len(BOM_UTF8) if file.read(len(BOM_UTF8)) == BOM_UTF8 else 0)
        while block := file.read(2**18):
            chunk = b"".join([b"\n", block, file.readline(MAX_LINE), b"\n"])
            chunk = chunk.replace(b"\r\n", b"\n") if b"\r" in chunk else chunk
            data, has_quotes = np.frombuffer(chunk, np.uint8), b'"' in chunk
            if len(chunk) > MAX_LINE or any(blank in chunk for blank in other_blanks):
                return None
            if has_quotes and not _strictly_quoted(data, separator):
                return None
            breaks = data == ord("\n")
            lines += int(np.count_nonzero(breaks)) - 1 - chunk.endswith(b"\n\n")
            if b" " in chunk:
                edges = breaks | (data == ord(separator))
                edges = edges | (data == ord('"')) if has_quotes else edges
                if ((data[1:-1] == ord(" ")) & (edges[:-2] | edges[2:])).any():
                    return None
    return lines


def _any_cells(table: Table, body: bytes, separator: str, above: int, width: int) -> Table:
    """Have polars read a body once its padding and quotes are mended, and check the odd rows."""
    # This first line tells polars the width, and keeps it from taking an id `x^` for zlib's mark.
    body = separator.join("x" * width).encode() + b"\n" + body
    if separator == " " and (b"  " in body or b" \n" in body or b"\n " in body):
        body = _SPARE_SPACES.sub(rb"\g<quoted>\g<one>", body)
    body, quote = _requoted(table.name, body, separator, above)
    cells = stripped(_scan(body, separator=separator, quote_char=quote, truncate_ragged_lines=True))
    ends, widths, last_lines = _rows(body, separator, quote)
    lines, comments = pl.Series(above + last_lines[:-1]), np.zeros(len(cells), bool)
    needed = max(k for k, name in enumerate(table.header or "x" * width, 1) if name)
    # A short row is refused, and not padded: the file may be cut off, or mix two forms.
    for at in np.flatnonzero((widths < needed) | (widths > width)).tolist():
        for row in _head(body[ends[at - 1] + 1 : ends[at]].decode(), separator)[0]:
            if len(row) == 1 and is_comment(row):
                comments[at - 1] = True
            elif len(row) < needed or any(row[width:]):
                problem = f"{len(row)} field(s), where the table has {needed}."
                if at == 1 and not table.header:
                    problem += " If that is a title, delete it or add a header below it."
                malformed(f"{table.name}, line {lines[at - 1]}", problem)
    return table.with_rows(cells, lines).without(pl.Series(comments), "of comment")


def _is_adjacency_list(rows: Head) -> bool:
    """Tell whether each row is a user, who stands once, and then any number of their items."""
    numbered = all(re.fullmatch(r"[\w-]*\d[\w-]*", cell) for row in rows for cell in row)
    return numbered and len({row[0] for row in rows}) == len(rows) and len({*map(len, rows)}) > 2


def _adjacency_list(table: Table, body: bytes, separator: str, above: int) -> Table:
    ids = pl.Series(body.decode().split("\n")[:-1]).str.extract_all(rf"[^\s{separator}]+")
    rows = pl.DataFrame({"user": ids.list.first(), "item": ids.list.slice(1)})
    pairs = rows.with_row_index("line", above + 1).explode("item", empty_as_null=True)
    table = table.with_rows(pairs.drop("line"), pairs["line"])
    return table.without(pairs["item"].is_null(), "without an item")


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
    pattern = _FIELD_WITH_QUOTES.replace(b"SEP", re.escape(separator).encode())
    pattern = pattern.replace(b"PAD", b"" if separator == " " else rb"\ *+")
    strays = []

    def mend(field: re.Match[bytes]) -> bytes:
        quoted, bare = field["quoted"], field["bare"]
        if bare:
            return b'"%s"' % bare.replace(b'"', b'""')
        spans_rows = quoted and separator == "\t" and b"\t" in quoted and b"\n" in quoted
        if not quoted or spans_rows:
            strays.append(field.start())
        return quoted or b""

    mended = re.sub(pattern, mend, body, flags=re.VERBOSE)
    if strays and separator not in ("\t", _COLONS, _NONE):
        line = above + body.count(b"\n", 0, strays[0])
        malformed(f"{name}, line {line}", "a quote is misplaced or never closed.")
    # Where fields need no quotes, a stray one is text, as in `"Heroes" live`.
    return (body, None) if strays else (mended, '"')


def _rows(body: bytes, separator: str, quote: str | None) -> tuple[Ints, Ints, Ints]:
    """Return the byte at which each row ends, its number of fields, and its last line."""
    data = np.frombuffer(body, np.uint8)
    marks, breaks = (np.flatnonzero(data == ord(mark)) for mark in (separator, "\n"))
    ends = breaks
    if quote:
        quotes = np.flatnonzero(data == ord(quote))
        marks, ends = (found[quotes.searchsorted(found) % 2 == 0] for found in (marks, breaks))
    return ends, np.diff(marks.searchsorted(ends), prepend=0) + 1, breaks.searchsorted(ends) + 1
