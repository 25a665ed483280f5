"""Decoding a text file."""

import io
import math
import re
from collections.abc import Iterator
from pathlib import Path

import chardet

from stepout.data import limits
from stepout.data.archives import open_table
from stepout.errors import InputError

# Among all encodings, a few accented letters in a table of ids could be anything.
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 latin-1".split()
# Other scripts, and UTF-8, read in Windows-1252 as runs that no Western language has.
_GARBLED = re.compile(rb"[\x80-\xff]{3,}|[\xc2-\xc5][\x80-\xbf]")
_REMEDY = "Save it as UTF-8, or name its encoding, as in dataset.encoding=cp1251."
_CHUNK = 2**20


def text_blocks(path: Path, encoding: str | None, size: int = _CHUNK) -> Iterator[bytes]:
    """Yield blocks of whole lines in UTF-8, each line ending in a newline."""
    encoding = encoding or detect_encoding(path)
    with open_table(path, "reading") as file, io.TextIOWrapper(file, encoding) as text:
        try:
            while block := text.read(size):
                if len(rest := text.readline(limits.MAX_LINE)) == limits.MAX_LINE:
                    raise InputError(f"{path} has a line past the limit of {len(rest):,} letters.")
                limits.check_size(str(path), file.tell(), path.stat().st_size)
                # Files that were joined have a byte order mark at the start of each.
                yield (block + rest).replace("\ufeff", "").removesuffix("\n").encode() + b"\n"
        except UnicodeError as error:
            raise InputError(f"{path} is not all in {encoding}: {error}. {_REMEDY}") from error


def detect_encoding(path: Path, up_to: float = math.inf) -> str:
    """Judge by the file's start, and by its first stretch beyond ASCII within `up_to` bytes."""
    with open_table(path, "checking") as file:
        sample = file.read(_CHUNK // 16) + file.readline(_CHUNK)
        while sample.isascii() and file.tell() < up_to and (chunk := file.read(_CHUNK // 4)):
            limits.check_size(str(path), file.tell(), path.stat().st_size)
            sample += b"" if chunk.isascii() else chunk + file.readline(_CHUNK)
    if sample.isascii() and b"\0" not in sample:  # UTF-16 has zeros
        return "utf-8"
    found = chardet.detect(sample, max_bytes=4 * _CHUNK, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(f"{path} is not text. {_REMEDY}")
    if not found.lower().startswith("utf") and not sample.isascii():
        beyond_ascii = len(sample.translate(None, bytes(range(128))))
        if sum(map(len, _GARBLED.findall(sample))) > beyond_ascii / 3:
            raise InputError(f"{path} is in neither Unicode nor Windows-1252. {_REMEDY}")
    return found
