"""All the steps in one process, without git or DVC. What is done already is not done again."""

import shutil
from collections.abc import Collection
from pathlib import Path

from stepout import digests
from stepout.atomic import copy, read_json, write_json
from stepout.config import Settings
from stepout.folder import Folder
from stepout.staging import retire, staged
from stepout.steps import check, finish
from stepout.steps.changes import changes
from stepout.steps.execution import execute
from stepout.steps.plan import Step, plan

_MISSING = "missing"


def run_steps(
    settings: Settings, out: Path, like: Folder | None = None, without: Collection[str] = ()
) -> None:
    """`like` is an earlier run to compare this one with, and `without` names steps to leave out."""
    with staged(out) as root:
        work, last = Folder(root), Folder(out)
        check.run(settings, work)
        steps = [step for step in plan(settings, work) if step.name not in without]
        ledger = Ledger(work)
        earlier, code = Ledger(last), digests.of_code(".")
        for step in steps:
            values = settings.some_values(*step.settings)
            key = digests.of_values(code, values, [ledger.digest(path) for path in step.reads])
            if ledger.holds(step.label, key):
                continue
            ledger.discard(step)
            if earlier.holds(step.label, key):
                for path in step.writes:
                    _copy(out / path.relative_to(root), path)
            else:
                execute(step.name, settings, work, step.point)
            ledger.record(step, key)
        ledger.keep_only(steps)
        for name in earlier.top_names() - ledger.top_names():
            retire(root, name)
        if like is not None:
            write_json(work.summary, read_json(work.summary) | {"changes": changes(like, work)})
        finish.run(settings, work, steps)


class Ledger:
    """Which steps a folder holds the results of, and from which code, settings and inputs."""

    def __init__(self, folder: Folder) -> None:
        self.root, self.path = folder.root, folder.ledger
        self.entries = read_json(self.path) if self.path.exists() else {}
        self._digests: dict[Path, str] = {}

    def digest(self, path: Path) -> str:
        if path not in self._digests:
            of = digests.of_tree if path.is_dir() else digests.of_file
            self._digests[path] = of(path) if path.exists() else _MISSING
        return self._digests[path]

    def holds(self, label: str, key: str) -> bool:
        entry = self.entries.get(label, {})
        return entry.get("key") == key and all(
            self.digest(self.root / name) == digest for name, digest in entry["files"].items()
        )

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
        files = {path.relative_to(self.root).as_posix(): self.digest(path) for path in step.writes}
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


def _copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target)
    elif source.exists():
        copy(source, target)
