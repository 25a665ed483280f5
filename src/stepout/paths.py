"""The paths that users give, and the temporary folders that stand in for them."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """Expand `~` and `~user`. Any other name that starts with `~` stays, where pathlib raises."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def is_writable(folder: Path) -> bool:
    """Create the folder if need be, and tell whether a file can be written there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def temporary_folder() -> Path:
    """Return a new folder, which lasts until Python exits."""
    folder, owner = tempfile.mkdtemp(prefix="stepout-"), os.getpid()
    # A forked worker that exits must not take the folder from the others.
    atexit.register(lambda: shutil.rmtree(folder, True) if os.getpid() == owner else None)
    return Path(folder)
