"""JSON Lines: one object a line."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from stepout.data.tables.table import Table, gather, malformed
from stepout.data.tables.text import open_text
from stepout.errors import InputError

# Numbers stay as they were written, for they may be ids.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_CHARACTERS_AT_ONCE = 2**24


def read_json_lines(path: Path) -> Table:
    """The columns are the keys of the first 10,000 records."""
    with open_text(path) as file:
        first = islice(_records(path, file, 1), 10_000)
        keys = list({key: None for _, record in first for key in record})
        if not keys:
            raise InputError(f"{path} is empty.")
        file.seek(0)
        return _table(path, file, 1, keys)


def stream_json_lines(path: Path, keys: list[str]) -> Iterator[pl.DataFrame]:
    """A block of records at a time: these keys as text, null where missing, and the `line`."""
    start = 1
    with open_text(path) as file:
        while lines := file.readlines(_CHARACTERS_AT_ONCE):
            try:
                block = pl.read_ndjson(
                    "".join(lines).encode(), schema=dict.fromkeys(keys, pl.String)
                )
            except pl.exceptions.ComputeError:
                block = pl.DataFrame()
            numbers = pl.int_range(start, start + len(lines), eager=True)
            if len(block) != len(lines):
                # Python is slower, but it counts blank lines, and names a broken one.
                table = _table(path, lines, start, keys)
                block = pl.DataFrame(dict(zip(keys, table.columns, strict=True)))
                numbers = table.lines
            yield block.with_columns(pl.all().replace("", None), line=numbers)
            start += len(lines)


def _table(path: Path, lines: Iterable[str], start: int, keys: list[str]) -> Table:
    records = _records(path, lines, start)
    rows = ((line, [_cell(record.get(key)) for key in keys]) for line, record in records)
    return Table(str(path), keys, *gather(str(path), rows, len(keys)))


def _records(path: Path, lines: Iterable[str], start: int) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(lines, start):
        if text.isspace():
            continue
        try:
            record = _DECODER.decode(text)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "nested too deeply")
            malformed(f"{path}, line {line}", f"JSON Lines has one whole object a line ({reason}).")
        if not isinstance(record, dict):
            malformed(f"{path}, line {line}", "JSON Lines has one object, {...}, on each line.")
        yield line, record


def _cell(value: object) -> str:
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, as in a text that was cut off mid-emoji.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "" if value is None else json.dumps(value)
