"""Writing and reading files so that a half-written one is never taken for a finished one."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

from stepout.errors import DamagedFileError

_opened: ContextVar[list[Path] | None] = ContextVar("opened", default=None)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except Exception as error:
        if isinstance(error, OSError) and error.errno and error.filename is None:
            error.filename = str(path)
        # polars reports a full disk as an error of its own.
        if found := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1])), str(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def copy(source: Path, target: Path) -> None:
    """Copy a file, so that `target` is never half written."""
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)


def write_json(path: Path, content: object) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", "utf-8")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file that stepout wrote, for a block that only parses it. A failure is damage."""
    if (paths := _opened.get()) is not None:
        paths.append(path)
    with path.open("rb") as file:
        try:
            yield file
        except MemoryError:
            raise
        except Exception as error:  # each parser has errors of its own, and NumPy has several
            raise DamagedFileError(path) from error


@contextmanager
def watching() -> Iterator[list[Path]]:
    """Yield a list that collects the paths which this thread passes to `opened` in the block."""
    paths: list[Path] = []
    token = _opened.set(paths)
    try:
        yield paths
    finally:
        _opened.reset(token)


def read_json(path: Path) -> Any:
    with opened(path) as file:
        return json.load(file)
