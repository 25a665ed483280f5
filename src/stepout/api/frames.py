"""Data frames and pipes go to the one reader as temporary files."""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from stepout.atomic import replacing
from stepout.data.limits import check_size
from stepout.errors import InputError
from stepout.paths import expanded

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | PathLike[str] | pl.DataFrame | pl.LazyFrame | pd.DataFrame"

# The reader goes by a file's ending, and a pipe has only its first bytes to go by.
_ENDINGS = {
    rb"PAR1\x15": ".parquet",
    rb"PK\x03\x04": ".xlsx",
    rb'(\xef\xbb\xbf)?\s*\{\s*"': ".jsonl",
}
_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"))


@contextmanager
def as_paths(sources: Mapping[str, "Source | None"]) -> Iterator[dict[str, Path]]:
    """The paths of those that are given. A temporary file lasts as long as the block."""
    with TemporaryDirectory(prefix="stepout-") as scratch:
        yield {
            role: _path(role, source, Path(scratch))
            for role, source in sources.items()
            if source is not None
        }


def _path(role: str, source: Source, scratch: Path) -> Path:
    if isinstance(source, str | PathLike):
        path = expanded(source)
        is_stream = path.is_fifo() or (path.parent in _DESCRIPTORS and path.is_file())
        return _spooled(path, scratch / role) if is_stream else path
    frame = (
        source if isinstance(source, pl.DataFrame | pl.LazyFrame) else _from_pandas(role, source)
    )
    path = scratch / f"{role} frame.parquet"
    table = frame.lazy().collect()
    with replacing(path) as partial:
        table.write_parquet(partial)
    return path


def _spooled(pipe: Path, folder: Path) -> Path:
    """Read a pipe, which can be read only once, into a file of its name."""
    path = folder / pipe.name
    with pipe.open("rb") as source, replacing(path) as partial, partial.open("wb") as file:
        while block := source.read(2**20):
            size = file.tell() + len(block)
            check_size(str(pipe), size, size)
            file.write(block)
    if not path.stat().st_size:
        raise InputError(f"Nothing came through {pipe} ({folder.name}).")
    return path if path.suffix else path.rename(f"{path}{_ending(path)}")


def _ending(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(256)
    packed = ".gz" if start.startswith(b"\x1f\x8b") else ""
    if packed:
        # The reader says what is wrong with a damaged one.
        with suppress(OSError, EOFError, zlib.error), gzip.open(path) as unpacked:
            start = unpacked.read(256)
    return next((end for mark, end in _ENDINGS.items() if re.match(mark, start)), "") + packed


def _from_pandas(role: str, frame: object) -> pl.DataFrame:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{role} must be a path or a data frame, not a {type(frame).__name__}.")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    table = frame.reset_index(named) if named else frame
    if not table.columns.is_unique:
        raise InputError(f"The {role} frame has two columns of one name: {list(table.columns)}.")
    # A column of Python objects may mix numbers with text.
    mixed = {name: "string" for name, kind in table.dtypes.items() if kind == "object"}
    return pl.from_pandas(table.astype(mixed).rename(columns=str))
