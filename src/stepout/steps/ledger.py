"""Which steps a folder holds the results of, and from which code, settings and inputs."""

import shutil
from functools import cached_property
from pathlib import Path

from stepout import digests
from stepout.atomic import copy, read_json, write_json
from stepout.config import Settings
from stepout.folder import Folder
from stepout.steps.plan import Step

_MISSING = "missing"


class Ledger:
    def __init__(self, folder: Folder) -> None:
        self.root, self.path = folder.root, folder.ledger
        self.entries = read_json(self.path) if self.path.exists() else {}
        self._digests: dict[Path, str] = {}

    def key(self, step: Step, settings: Settings) -> str:
        """Of all that shapes the step's result."""
        values = settings.some_values(*step.settings)
        return digests.of_values(self._code, values, list(map(self._digest, step.reads)))

    def holds(self, step: Step, key: str) -> bool:
        entry = self.entries.get(step.label, {})
        return entry.get("key") == key and all(
            self._digest(self.root / name) == digest for name, digest in entry["files"].items()
        )

    def copy_to(self, root: Path, step: Step) -> None:
        """Put the results of a step that is held into another folder."""
        for name in self.entries[step.label]["files"]:
            if (self.root / name).is_dir():
                shutil.copytree(self.root / name, root / name)
            elif (self.root / name).exists():
                copy(self.root / name, root / name)

    def top_names(self) -> set[str]:
        """Of the results that lie in the folder itself, and of the folders that hold the others."""
        files = (pair for entry in self.entries.values() for pair in entry["files"].items())
        return {name.partition("/")[0] for name, digest in files if digest != _MISSING}

    def discard(self, step: Step) -> None:
        for path in step.writes:
            self._digests.pop(path, None)
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def record(self, step: Step, key: str) -> None:
        files = {path.relative_to(self.root).as_posix(): self._digest(path) for path in step.writes}
        self.entries[step.label] = {"key": key, "files": files}
        write_json(self.path, self.entries)

    def keep_only(self, steps: list[Step]) -> None:
        """Remove what a killed run left: scratch files, and points that are no longer wanted."""
        self.entries = {step.label: self.entries[step.label] for step in steps}
        write_json(self.path, self.entries)
        wanted = {path for step in steps for path in step.writes}
        of_points = {path.parent for step in steps if step.point for path in step.writes}
        unwanted = {path for parent in of_points for path in parent.iterdir()} - wanted
        for path in unwanted.union(self.root.rglob(".partial-*")):
            path.unlink()

    @cached_property
    def _code(self) -> str:
        return digests.of_code(".")

    def _digest(self, path: Path) -> str:
        if path not in self._digests:
            of = digests.of_tree if path.is_dir() else digests.of_file
            self._digests[path] = of(path) if path.exists() else _MISSING
        return self._digests[path]
