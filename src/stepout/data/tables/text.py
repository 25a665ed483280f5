"""Opening a text file, gzipped or not, in whatever encoding it was saved."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import chardet

from stepout.data.limits import check_size
from stepout.errors import InputError
from stepout.progress import reading

# Among all encodings, a few accented letters in a table of ids could be anything.
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 latin-1".split()
_CHUNK = 2**20


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Any line end reads as a newline, and a byte-order mark is dropped."""
    guess = chardet.detect(_sample(path), max_bytes=4 * _CHUNK, include_encodings=_ENCODINGS)
    if guess["encoding"] is None:
        raise InputError(f"{path} is not text. Save it as CSV in UTF-8.")
    with _open_bytes(path, "reading") as file, io.TextIOWrapper(file, guess["encoding"]) as text:
        try:
            yield text
        except UnicodeError as error:
            raise InputError(f"{path} is damaged, or mixes encodings: {error}") from error


@contextmanager
def _open_bytes(path: Path, verb: str) -> Iterator["gzip.GzipFile | io.BufferedReader[Any]"]:
    with reading(path, verb) as file:
        yield gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file


def _sample(path: Path) -> bytes:
    """Check the size of the content, and return its start and its first stretch beyond ASCII."""
    packed = path.stat().st_size
    check_size(str(path), packed, packed)
    sample = b""
    with _open_bytes(path, "checking") as file:
        while chunk := file.read(_CHUNK) + file.readline(_CHUNK):
            check_size(str(path), file.tell(), packed)
            if not sample or (sample.isascii() and not chunk.isascii()):
                sample += chunk
            if not (sample.isascii() or isinstance(file, gzip.GzipFile)):
                break
    return sample
