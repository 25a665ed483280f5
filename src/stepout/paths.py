"""The paths that users give."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """Expand `~` and `~user`. Any other name that starts with `~` stays, where pathlib raises."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
