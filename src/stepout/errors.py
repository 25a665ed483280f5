"""Failures that a user can mend. The commands print these without a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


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


class UnknownIdError(StepoutError, LookupError):
    """A user or item is not in the run."""


@contextmanager
def plain_failures() -> Iterator[None]:
    """Exit with status 2 and one message, for what is no bug: bad input, a full disk."""
    try:
        yield
    except (StepoutError, OSError) as error:
        print(f"stepout: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("stepout: stopped. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)
