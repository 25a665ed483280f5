"""JSON Lines: one object a line."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from stepout.data.tables.table import Table, gather, malformed
from stepout.data.tables.text import open_text
from stepout.errors import InputError

# Numbers stay as they were written, for they may be ids.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    with open_text(path) as file:
        for line, text in enumerate(file, 1):
            if text.isspace():
                continue
            try:
                record = _DECODER.decode(text)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", "nested too deeply")
                malformed(
                    f"{path}, line {line}", f"JSON Lines has one whole object a line ({reason})."
                )
            if not isinstance(record, dict):
                malformed(f"{path}, line {line}", "JSON Lines has one object, {...}, on each line.")
            yield line, record


def read_json_lines(path: Path) -> Table:
    """The columns are the keys of the first 10,000 records."""
    keys = list({key: None for _, record in islice(records(path), 10_000) for key in record})
    if not keys:
        raise InputError(f"{path} is empty.")
    rows = ((line, [_cell(record.get(key)) for key in keys]) for line, record in records(path))
    return Table(str(path), keys, *gather(str(path), rows, len(keys)))


def _cell(value: object) -> str:
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, as in a text that was cut off mid-emoji.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "" if value is None else json.dumps(value)
