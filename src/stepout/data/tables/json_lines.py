"""JSON Lines: one object a line."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import polars as pl

from stepout.data.decoding import detect_encoding, text_blocks
from stepout.data.limits import MAX_JSON_DEPTH, MAX_JSON_KEYS, check_rows
from stepout.data.tables.table import Table, malformed, stripped

_DECODER = json.JSONDecoder(parse_int=str, parse_constant=str)
_CHARACTERS_AT_ONCE = 2**24
_STRING = r'"(?:[^"\\]|\\.)*"'
_NOT_OPENING = bytes(set(range(256)) - set(b"[{\n"))


def read_json_lines(path: Path, encoding: str | None) -> Table:
    encoding = encoding or detect_encoding(path)
    blocks = list(stream_json_lines(path, encoding)) or malformed(str(path), "it is empty.")
    cells = pl.concat((cells for cells, _ in blocks), how="diagonal")
    columns = [column for column in stripped(cells.lazy()) if column.count()]
    lines = pl.concat(lines for _, lines in blocks)
    skipped = {"empty": (lines[-1] if len(lines) else 0) - len(lines)}
    header = [column.name for column in columns]
    return Table(str(path), header, columns, lines, skipped=skipped, encoding=encoding)


def stream_json_lines(
    path: Path, encoding: str | None, keys: list[str] | None = None
) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
    """Yield blocks of records, with these keys or all as text, and their line numbers."""
    start = 1
    for block in text_blocks(path, encoding, _CHARACTERS_AT_ONCE):
        brackets = block.translate(None, _NOT_OPENING).split(b"\n")
        lines = pl.int_range(start, start + len(brackets) - 1, eager=True)
        check_rows(str(path), lines[-1])
        names, cells = keys or _keys(block), pl.DataFrame()
        if 0 < len(names) <= MAX_JSON_KEYS and max(map(len, brackets)) <= MAX_JSON_DEPTH:
            with suppress(pl.exceptions.ComputeError):
                cells = pl.read_ndjson(block, schema=dict.fromkeys(names, pl.String))
        yield (cells, lines) if len(cells) == len(lines) else _by_line(path, block, start, keys)
        start += len(lines)


def _keys(block: bytes) -> list[str]:
    """Find the keys at any depth. polars' own search takes quadratic time in their number."""
    found = pl.Series([block.decode()]).str.extract_all(rf"{_STRING}\s*:?").explode().drop_nulls()
    keys = found.filter(found.str.ends_with(":")).unique(maintain_order=True)
    return [] if keys.str.contains(r"\\").any() else keys.str.extract('"(.*)"').to_list()


def _by_line(
    path: Path, block: bytes, start: int, keys: list[str] | None
) -> tuple[pl.DataFrame, pl.Series]:
    """Read a block with Python, which is slower, but counts blank lines and names a broken one."""
    records = {}
    for line, text in enumerate(block.decode().split("\n"), start):
        steps = (1 if mark in "[{" else -1 for mark in re.sub(rf"{_STRING}|[^][{{}}\"]+", "", text))
        if max(accumulate(steps), default=0) > MAX_JSON_DEPTH:
            malformed(f"{path}, line {line}", f"it is nested past the limit of {MAX_JSON_DEPTH}.")
        try:
            if text.strip():
                records[line] = dict(_DECODER.decode(text).items())
        except (ValueError, AttributeError):
            malformed(f"{path}, line {line}", "JSON Lines has one object, {...}, on each line.")
    keys = keys or list({key: None for record in records.values() for key in record})
    if len(keys) > MAX_JSON_KEYS:
        malformed(str(path), f"its records have more keys than the limit of {MAX_JSON_KEYS:,}.")
    cells = {key: [_cell(record.get(key)) for record in records.values()] for key in keys}
    return pl.DataFrame(cells, dict.fromkeys(keys, pl.String)), pl.Series(
        [*records], dtype=pl.Int64
    )


def _cell(value: object) -> str | None:
    """Spell a value as polars does. JSON can hold half an emoji, which UTF-8 cannot."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = text.removesuffix(".0") if isinstance(value, float) else text
    return None if value is None else text.encode(errors="replace").decode()
