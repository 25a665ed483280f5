"""Opening a text file, gzipped or not, in whatever encoding it was saved."""

import gzip
import io
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from stepout.data.limits import check_size
from stepout.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_CHUNK = 2**20


def open_text(path: Path) -> IO[str]:
    """Any line end reads as a newline, and a byte-order mark is dropped."""
    guess = from_bytes(_sample(path), cp_isolation=_ENCODINGS, threshold=1.0).best()
    if guess is None:
        raise InputError(f"{path} is not text. Save it as CSV in UTF-8.")
    encoding = {"utf_8": "utf_8_sig", "ascii": "utf_8_sig"}.get(guess.encoding, guess.encoding)
    return io.TextIOWrapper(_open_bytes(path), encoding=encoding)


def _open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    return gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _sample(path: Path) -> bytes:
    """Check the size of the content, and return the first stretch of it that is not plain ASCII."""
    packed = path.stat().st_size
    check_size(str(path), packed, packed)
    sample = b""
    with _open_bytes(path) as file:
        while chunk := file.read(_CHUNK):
            check_size(str(path), file.tell(), packed)
            if sample.isascii() and b"\0" not in sample:
                # Up to a line's end, so as not to cut a character; UTF-16 and 32 go by fours.
                sample = chunk + file.readline(_CHUNK)
                sample += file.read(-len(sample) % 4) if b"\0" in sample else b""
    return sample
