"""Which steps a folder holds the results of, and from which code, settings and inputs."""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

from stepout import digests
from stepout.atomic import copy, read_json, write_json
from stepout.engine.plan import Task
from stepout.errors import DamagedFileError
from stepout.runs.folder import Folder
from stepout.settings.schema import Settings
from stepout.source_code import is_edited, source_digest, source_files

_MISSING = "missing"


class Ledger:
    """A folder's record of each finished task: its key, and the digests of its files."""

    def __init__(self, folder: Folder, path: Path | None = None) -> None:
        self.root, self.path = folder.root, path or folder.ledger
        self.entries = _entries(self.path)
        self._digests: dict[Path, str] = {}
        self._code: dict[str, str] = {}

    def key(self, task: Task, settings: Settings) -> str:
        """Return a digest of all that shapes the task's result."""
        if (module := task.step.module) not in self._code:
            # Results of the code in memory must not pass for those of the newer code on disk.
            self._code[module] = source_digest(module) + "-edited" * is_edited(source_files(module))
        values = settings.some_values(*task.settings)
        return digests.of_values(
            task.label, self._code[module], values, list(map(self._digest, task.reads))
        )

    def holds(self, task: Task, key: str) -> bool:
        """Tell whether the task was done under this key, and its files are unchanged."""
        entry = self.entries.get(task.label, {})
        return entry.get("key") == key and all(
            self._digest(self.root / name) == digest for name, digest in entry["files"].items()
        )

    def copy_to(self, root: Path, task: Task) -> None:
        """Copy the results of a task that this folder holds into another."""
        for name in self.entries[task.label]["files"]:
            if (self.root / name).exists():
                copy(self.root / name, root / name)

    def written(self) -> set[Path]:
        """Return the paths that the recorded tasks wrote, within the folder."""
        files = (pair for entry in self.entries.values() for pair in entry["files"].items())
        return {Path(name) for name, digest in files if digest != _MISSING}

    def discard(self, task: Task) -> None:
        for path in task.writes:
            for known in (path, *files_in(path)):
                self._digests.pop(known, None)
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def record(self, task: Task, key: str) -> None:
        """Record each file by its name, for a user may add others to a folder that it wrote."""
        paths = (file for path in task.writes for file in files_in(path) or [path])
        files = {path.relative_to(self.root).as_posix(): self._digest(path) for path in paths}
        self.entries[task.label] = {"key": key, "files": files}
        write_json(self.path, self.entries)

    def forget_all_but(self, tasks: list[Task]) -> None:
        self.entries = {task.label: self.entries[task.label] for task in tasks}
        write_json(self.path, self.entries)

    def keep_only(self, tasks: list[Task], others: Collection[Path]) -> None:
        """Remove what a killed run left: all but the results of `tasks`, and the files `others`."""
        self.forget_all_but(tasks)
        wanted = {self.root / name for name in self.written()}
        for path in set(files_in(self.root)) - wanted - {self.path, *others}:
            path.unlink()

    def _digest(self, path: Path) -> str:
        if path not in self._digests:
            of = digests.of_tree if path.is_dir() else digests.of_file
            self._digests[path] = of(path) if path.exists() else _MISSING
        return self._digests[path]


def files_in(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*")))


def _entries(path: Path) -> dict[str, Any]:
    """Read a ledger. One that is missing or damaged holds no task, so each is done again."""
    try:
        entries: dict[str, Any] = read_json(path)
        names = [Path(name) for entry in entries.values() for name, _ in entry["files"].items()]
    except (FileNotFoundError, DamagedFileError, AttributeError, KeyError, TypeError):
        return {}
    return {} if any(name.anchor or ".." in name.parts for name in names) else entries
