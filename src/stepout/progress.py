"""Progress bars and remarks, on standard error."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import length_hint
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

_LONG_FILE = 2**22
_T = TypeVar("_T")


def say(remark: str) -> None:
    print(remark, file=sys.stderr, flush=True)


def progress(title: str, total: int, unit: str) -> "tqdm[NoReturn]":
    """Short steps show no bar. Without a terminal, it is redrawn rarely, to keep logs short."""
    from tqdm import tqdm

    terminal = sys.stderr.isatty()
    return tqdm(
        desc=title,
        total=total,
        unit=unit,
        unit_scale=total >= 10_000,
        leave=False,
        delay=0.3 if terminal else 2,
        mininterval=0.1 if terminal else 2,
    )


def each(things: Iterable[_T], title: str, unit: str, total: int | None = None) -> Iterator[_T]:
    """The things, under a bar. `total` is needed where they have no length."""
    with progress(title, total or length_hint(things), unit) as bar:
        for thing in things:
            yield thing
            bar.update()


@contextmanager
def reading(path: Path, verb: str) -> Iterator["io.BufferedReader[Any]"]:
    """The open file, with a bar that follows the place in it if it is long."""
    size = path.stat().st_size
    if size < _LONG_FILE:
        with path.open("rb") as file:
            yield file
        return
    with progress(f"{verb} {path.name}", size, "B") as bar:

        class Followed(io.FileIO):
            def readinto(self, buffer: Any) -> int | None:
                bar.update(self.tell() - bar.n)
                return super().readinto(buffer)

        with io.BufferedReader(Followed(path), 2**20) as followed:
            yield followed
