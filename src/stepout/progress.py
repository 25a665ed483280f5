"""Printing results, remarks and progress bars, in any encoding and whether or not anyone reads."""

import codecs
import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from operator import length_hint
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TextIO, TypeVar, cast

if TYPE_CHECKING:
    from tqdm import tqdm

_LONG_FILE = 2**22
_T = TypeVar("_T")
_SPELLINGS = str.maketrans({"λ": "lambda", "₁": "1", "α": "alpha", "τ": "tau", "−": "-", "→": "->"})
# Windows reports a pipe without a reader as an invalid argument.
_NO_READER = errno.EINVAL if sys.platform == "win32" else errno.EPIPE
SPELL_OUT = "stepout.spell_out"
"""This names the error handler that writes λ₁ as lambda1 where an encoding lacks it."""


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    spelled = error.object[error.start : error.end].translate(_SPELLINGS)
    return spelled.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error(SPELL_OUT, _spell_out)


def say(remark: str) -> None:
    """Print a remark on standard error. A failure to print it stops no work."""
    _SafeStderr().write(f"{remark}\n")


def show(result: str | bytes) -> None:
    """Print text as a line, or bytes as they are, on standard output."""
    _write(sys.stdout, f"{result}\n" if isinstance(result, str) else result)


def flush() -> None:
    """Send what libraries have printed, so that Python does not fail on it as it exits."""
    _SafeStderr().write("")
    _write(sys.stdout, "")


def _write(stream: TextIO | None, content: str | bytes) -> None:
    """Write and flush. A reader that has left, as `head` does, is no failure."""
    if stream is None:
        return
    try:
        if isinstance(content, str):
            encoding = getattr(stream, "encoding", None) or "utf-8"
            stream.write(content.encode(encoding, SPELL_OUT).decode(encoding))
        else:
            rest = memoryview(content)
            while rest:  # an unbuffered stream may take only a part
                rest = rest[stream.buffer.write(rest) :]
        stream.flush()
    except OSError as error:
        # What is left in the stream's buffer would fail again at every later flush.
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if error.errno not in (errno.EPIPE, _NO_READER):
            raise


class _SafeStderr:
    """This is standard error, as a file whose writes never fail."""

    def write(self, text: str) -> None:
        with suppress(OSError):
            _write(sys.stderr, text)

    def flush(self) -> None:
        """Do nothing, for each write is flushed."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)


def progress(title: str, total: int, unit: str) -> "tqdm[NoReturn]":
    """Return a progress bar, which shows only if the work takes a while.

    Without a terminal it is redrawn rarely, to keep logs short.
    """
    from tqdm import tqdm

    terminal = sys.stderr is not None and sys.stderr.isatty()
    return tqdm(
        desc=title,
        total=total,
        unit=unit,
        unit_scale=total >= 10_000,
        leave=False,
        file=cast(TextIO, _SafeStderr()),
        dynamic_ncols=terminal,
        delay=0.3 if terminal else 2,
        mininterval=0.1 if terminal else 2,
    )


def each(things: Iterable[_T], title: str, unit: str, total: int | None = None) -> Iterator[_T]:
    """Yield the things under a progress bar. `total` is needed where they have no length."""
    with progress(title, total or length_hint(things), unit) as bar:
        for thing in things:
            yield thing
            bar.update()


@contextmanager
def reading(path: Path, verb: str) -> Iterator["io.BufferedReader[Any]"]:
    """Open a file for reading. If it is long, a progress bar follows the position in it."""
    size = path.stat().st_size
    if size < _LONG_FILE:
        with path.open("rb") as file:
            yield file
        return
    with progress(f"{verb} {path.name}", size, "B") as bar:

        class FileWithProgress(io.FileIO):
            def readinto(self, buffer: Any) -> int | None:
                bar.update(self.tell() - bar.n)
                return super().readinto(buffer)

        with io.BufferedReader(FileWithProgress(path), 2**20) as followed:
            yield followed
