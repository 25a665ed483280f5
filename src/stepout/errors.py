"""Failures that a user can mend. The commands print these without a traceback."""

import errno
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from stepout.progress import SPELL_OUT, flush, say

_SIZE_LIMIT = ". The size of a file is limited here, by `ulimit -f` or by the file system."


class StepoutError(Exception):
    """The base of every error that stepout raises on purpose."""


class SettingsError(StepoutError):
    """A setting is unknown, or its value is not allowed."""


class InputError(StepoutError):
    """The data cannot be read, or is not enough to work with."""


class DownloadError(StepoutError):
    """A data set could not be fetched whole."""


class DivergedError(StepoutError):
    """Training blew up."""


class ClusterError(StepoutError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class RunFolderError(StepoutError):
    """A folder cannot be read or written as a run."""


class DamagedFileError(RunFolderError):
    """A file of a run is not as stepout wrote it."""

    def __init__(self, path: object, problem: str = "is cut off or damaged") -> None:
        super().__init__(path, problem)

    def __str__(self) -> str:
        path, problem = self.args
        return f"{path} {problem}. A rerun into the same folder mends it."


class StrictError(StepoutError):
    """A run under `--strict` gave a warning, and so did not take the last one's place."""


class UnknownIdError(StepoutError, LookupError):
    """A user or item is not in the run."""


@contextmanager
def plain_failures() -> Iterator[None]:
    """Run a command, and exit with status 2 and one message for what is no bug, such as bad input.

    Every entry point runs inside this, which also lets it print in any encoding. A warning under
    `--strict` has the status 3.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors=SPELL_OUT)
    try:
        try:
            yield
        finally:
            flush()
    except (StepoutError, OSError) as error:
        too_large = isinstance(error, OSError) and error.errno == errno.EFBIG
        say(f"stepout: {error}{_SIZE_LIMIT if too_large else ''}")
        sys.exit(3 if isinstance(error, StrictError) else 2)
    except KeyboardInterrupt:
        say("stepout: stopped. The same command goes on from here.")
        sys.exit(130)
