"""Data frames go to the one reader as Parquet files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from stepout.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | PathLike[str] | pl.DataFrame | pl.LazyFrame | pd.DataFrame"


@contextmanager
def as_paths(sources: Mapping[str, "Source | None"]) -> Iterator[dict[str, Path]]:
    """The paths of those that are given. A frame's file lasts as long as the block."""
    with TemporaryDirectory(prefix="stepout-") as scratch:
        yield {
            role: _path(role, source, Path(scratch))
            for role, source in sources.items()
            if source is not None
        }


def _path(role: str, source: Source, scratch: Path) -> Path:
    if isinstance(source, str | PathLike):
        return Path(source).expanduser()
    frame = (
        source if isinstance(source, pl.DataFrame | pl.LazyFrame) else _from_pandas(role, source)
    )
    path = scratch / f"{role} frame.parquet"
    frame.lazy().collect().write_parquet(path)
    return path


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
