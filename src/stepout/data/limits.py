"""The largest input that stepout takes."""

import io
import re
import zipfile
from functools import reduce

from stepout.errors import InputError

MAX_BYTES = 16 * 2**30
MAX_ROWS = 100_000_000
MAX_LINE = 2**24
MAX_JSON_KEYS = 1000
MAX_JSON_DEPTH = 100
# Real tables shrink about tenfold. This refuses a bomb long before it has grown to MAX_BYTES.
MAX_EXPANSION = 200
_ANY_EXPANSION_UP_TO = 2**28
_ANY_AREA_UP_TO = 5_000_000
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")


def check_size(name: str, size: int, packed: int) -> None:
    """Refuse a file that is too large. `size` is that of its content, and `packed` its own."""
    if size > MAX_BYTES:
        raise InputError(f"{name} is past the limit of {MAX_BYTES / 2**30:g} GiB a file, unpacked.")
    if size > max(_ANY_EXPANSION_UP_TO, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to more than {MAX_EXPANSION} times its size, which is past the limit."
        )


def check_rows(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} is past the limit of {MAX_ROWS:,} rows a file.")


def check_workbook(name: str, content: bytes) -> None:
    """Refuse an xlsx file that is too large unpacked, or that has a value far from all others.

    A sheet is read as one rectangle, so a single stray cell can cost hundreds of GiB.
    """
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        check_size(name, sum(member.file_size for member in members), len(content))
        for member in members:
            if not (cells := _FILLED_CELL.findall(archive.read(member))):
                continue
            letters = max({column for column, _ in cells}, key=lambda word: (len(word), word))
            columns = reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)
            if columns * (rows := int(cells[-1][1])) > max(_ANY_AREA_UP_TO, 20 * len(cells)):
                raise InputError(
                    f"{name} has a stray cell far from its table: its values reach to column "
                    f"{letters.decode()} and row {rows}. Delete it, or save the table as CSV."
                )
