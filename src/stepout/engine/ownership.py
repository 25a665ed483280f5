"""Which files in a run folder stepout wrote. A rerun replaces and removes no others."""

import filecmp
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from stepout.engine.check import input_files
from stepout.engine.ledger import Ledger
from stepout.engine.plan import plan
from stepout.errors import RunFolderError, SettingsError
from stepout.runs.folder import Folder
from stepout.runs.manifest import read_manifest
from stepout.settings.schema import Settings, checked


class Ownership:
    """What a run with these settings may do to the files that are in `out` already."""

    def __init__(self, out: Folder, settings: Settings) -> None:
        self._out = out
        self._inputs = {path.resolve() for path in input_files(settings).values()}
        self._written = _written(out, settings)

    def removable(self) -> list[Path]:
        """Return the files that stepout wrote, less this run's inputs, within the folder."""
        paths = (path for path in self._written if path.resolve() not in self._inputs)
        return [path.relative_to(self._out.root) for path in paths if path.is_file()]

    def require_room(self, work: Path, files: Iterable[Path]) -> None:
        """Refuse if moving in these files of `work`, made yet or not, would replace a user's."""
        for file in files:
            name = file.relative_to(work)
            target = self._out.root / name
            if target.resolve() in self._inputs and target.is_file():
                raise RunFolderError(
                    f"{target} is an input of this run, which would write its own file of that "
                    "name over it. Move the input, or give another --out."
                )
            folders = [self._out.root / parent for parent in name.parents]
            if target == self._out.raw:
                folders.append(target)
            elif os.path.lexists(target) and not self._may_replace(target, file):
                raise _in_the_way(target)
            for folder in folders:
                if os.path.lexists(folder) and not folder.is_dir():
                    raise _in_the_way(folder)

    def _may_replace(self, target: Path, new: Path) -> bool:
        if target in self._written:
            return not target.is_dir()
        return target.is_file() and new.is_file() and filecmp.cmp(target, new, shallow=False)


def _in_the_way(path: Path) -> RunFolderError:
    return RunFolderError(
        f"stepout has no record of writing {path}, and this run needs that name. "
        "Move it, or give another --out."
    )


def _written(out: Folder, settings: Settings) -> set[Path]:
    """Return the paths that stepout wrote in `out`, into which a run with `settings` is going."""
    ledger, last = Ledger(out), _last_settings(out)
    paths = {out.root / name for name in ledger.written()}
    # DVC keeps no ledger, and one may be damaged. A step's timing then shows that it ran.
    for task in plan(settings, out) + (plan(last, out) if last else []):
        if task.label not in ledger.entries and task.timing.is_file():
            paths.update(task.writes)
    if out.raw in paths:  # known only as a whole, though a user may have added to it
        paths.add(out.raw / "source.json")
        if last and (last.dataset.path is None or last.dataset.path.is_file()):
            paths.update(out.raw / name for name in last.dataset.files)
    return paths | {out.manifest, out.ledger, out.timings, *out.input_digests}


def _last_settings(out: Folder) -> Settings | None:
    with suppress(RunFolderError, SettingsError):
        last = checked(read_manifest(out)["settings"])
        plan(last, out)  # refuses the name of a point that this version lacks
        return last
    return None
