"""The few compiled loops. Each gives the same result on any number of threads."""

from contextlib import suppress
from pathlib import Path


def _forget_stale_code() -> None:
    """numba dates a cached loop by its own file, but the loops take in code from the others."""
    folder = Path(__file__).parent
    edited = max(path.stat().st_mtime for path in folder.glob("*.py"))
    for index in folder.glob("__pycache__/*.nbi"):
        with suppress(OSError):  # another process was first, or the folder is read-only
            if index.stat().st_mtime < edited:
                index.unlink()


_forget_stale_code()
