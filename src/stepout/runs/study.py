"""Where each file of a search by `stepout tune` lies."""

from pathlib import Path

from stepout.runs.folder import Folder


def queue_file(folder: Folder) -> Path:
    """Return the file that holds the finished trials, and the values of those that run next."""
    return folder.root / "trials/queue.json"


def trial_file(folder: Folder, name: str) -> Path:
    """Return the file that holds one trial's result."""
    return folder.root / f"trials/{name}.json"
