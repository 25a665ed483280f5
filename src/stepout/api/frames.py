"""Data frames, matrices, graphs and pipes go to the one reader as temporary files."""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from stepout.atomic import replacing
from stepout.data.limits import check_size
from stepout.errors import InputError
from stepout.paths import expanded

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from scipy.sparse import sparray, spmatrix

Source: TypeAlias = """(
    str | PathLike[str] | pl.DataFrame | pl.LazyFrame | pd.DataFrame
    | sparray[Any, Any] | spmatrix[Any] | nx.Graph[Any]
)"""

# The reader goes by a file's ending, and a pipe has only its first bytes to go by.
_ENDINGS = {
    rb"PAR1\x15": ".parquet",
    rb"PK\x03\x04": ".xlsx",
    rb'(\xef\xbb\xbf)?\s*\{\s*"': ".jsonl",
}
_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"))


@contextmanager
def as_paths(sources: Mapping[str, "Source | None"]) -> Iterator[dict[str, Path]]:
    """Yield the paths of those that are given. A temporary file lasts as long as the block."""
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
    path = scratch / f"{role} frame.parquet"
    table = _frame(role, source)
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


def _frame(role: str, source: Any) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    from scipy.sparse import issparse

    if issparse(source):
        return _from_matrix(role, source)
    import networkx as nx

    return _from_graph(role, source) if isinstance(source, nx.Graph) else _from_pandas(role, source)


def _from_matrix(role: str, matrix: Any) -> pl.DataFrame:
    """List a matrix's entries. The numbers of the rows and of the columns are the ids."""
    if matrix.ndim != 2 or (role == "links" and matrix.shape[0] != matrix.shape[1]):
        wanted = "users × users" if role == "links" else "users × items"
        raise InputError(f"The {role} matrix must be {wanted}, and has the shape {matrix.shape}.")
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    names = {"links": ["source", "target", "trust"], "candidates": ["user", "item", "score"]}
    frame = pl.DataFrame(
        [entries.row, entries.col, entries.data.astype(float)],
        names.get(role, ["user", "item", "count"]),
        orient="col",
    )
    return frame.filter(pl.nth(2) != 0).drop("count") if role == "exclude" else frame


def _from_graph(role: str, graph: "nx.Graph[Any]") -> pl.DataFrame:
    """List a graph's edges. A node is a user's id, and an edge's weight is its trust."""
    if role != "links":
        raise InputError(f"Only links can be a graph. Give the {role} as a frame or a matrix.")
    edges = [(str(a), str(b), weight) for a, b, weight in graph.edges(data="weight", default=1)]
    schema = {"source": pl.String, "target": pl.String, "trust": pl.Float64}
    return pl.DataFrame(edges, schema, orient="row")


def _from_pandas(role: str, frame: object) -> pl.DataFrame:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"{role} must be a path, a data frame or a sparse matrix, not a {type(frame).__name__}."
        )
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    table = frame.reset_index(named) if named else frame
    if not table.columns.is_unique:
        raise InputError(f"The {role} frame has two columns of one name: {list(table.columns)}.")
    # A column of Python objects may mix numbers with text.
    mixed = {name: "string" for name, kind in table.dtypes.items() if kind == "object"}
    return pl.from_pandas(table.astype(mixed).rename(columns=str))
