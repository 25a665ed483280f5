"""Text tables: comma, semicolon, tab, bar or space between the fields."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from clevercsv import Detector

from stepout.data.tables.layout import find_table
from stepout.data.tables.table import Row, Table, malformed
from stepout.data.tables.text import open_text

_SAMPLE_LINES = 200
_LONGEST_FIELD = 2**24


class _StrayQuoteError(Exception):
    """A quote in a tab-separated file is plain text, as in `12" Remix`."""


def read_delimited(path: Path, named: Collection[str], may_be_a_list: bool) -> Table:
    csv.field_size_limit(_LONGEST_FIELD)
    with open_text(path) as file:
        separator = _separator(list(islice(file, _SAMPLE_LINES)), may_be_a_list)
        file.seek(0)
        try:
            return find_table(str(path), _rows(path, file, separator, quoted=True), named)
        except _StrayQuoteError:
            file.seek(0)
            return find_table(str(path), _rows(path, file, separator, quoted=False), named)


def _separator(lines: list[str], may_be_a_list: bool) -> str:
    lines = [line for line in lines if line.strip() and not re.match(r"[#%]+\s", line)]
    if lines and all("::" in line for line in lines):  # MovieLens
        return "::"
    sample = "".join(line if len(line) < 2000 else "" for line in lines) or "".join(lines[:3])
    dialect = Detector().detect(sample.replace("\0", ""), delimiters=list(",;\t| "))
    separator = dialect.delimiter if dialect else None
    if may_be_a_list and separator == " " and len({len(line.split()) for line in lines}) > 1:
        return "\t"
    return separator or ","


def _rows(path: Path, file: Iterable[str], separator: str, quoted: bool) -> Iterator[Row]:
    if separator == "::":
        file, separator = (line.replace("::", "\t") for line in file), "\t"
    elif separator == " ":
        file = (line.strip() for line in file)
    elif quoted:
        # The csv module refuses a space between a closing quote and the separator.
        padded = re.compile(rf'" +(?={re.escape(separator)}|$)')
        file = (padded.sub('"', line) if '" ' in line else line for line in file)
    reader = csv.reader(
        file,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    may_stray, line = quoted and separator == "\t", 1
    try:
        for cells in reader:
            if may_stray and reader.line_num > line and any("\t" in cell for cell in cells):
                raise _StrayQuoteError
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if may_stray:
            raise _StrayQuoteError from error
        malformed(f"{path}, line {line}", f"a quote is misplaced or never closed ({error}).")
