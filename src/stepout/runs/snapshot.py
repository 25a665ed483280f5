"""Reading one whole run from a folder that a rerun may replace, without a lock."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from stepout import digests
from stepout.atomic import watching
from stepout.errors import DamagedFileError
from stepout.runs.folder import Folder
from stepout.runs.manifest import read_manifest
from stepout.runs.staging import READY, settle

_T = TypeVar("_T")
_Stamp = tuple[int, int, int] | None
_OR_DVC = ", unless DVC is still writing this run"


class Replaced(Exception):
    """Another run has begun to move in, so the reader must start again on a new snapshot."""


class Snapshot:
    """This is the run that a folder holds now. All that `read` returns belongs to this one run.

    `stepout run` moves its files in while a marker exists, and run.json last, so the two tell
    whether a read overlapped a move. DVC rewrites the files in place, which their digests tell.
    """

    def __init__(self, root: Path) -> None:
        settle(root)
        self.folder, self._marker = Folder(root), root / READY
        self._stamp = _stamp(self.folder.manifest)
        self._digests: dict[Path, str] = {}
        self._verified: dict[Path, _Stamp] = {}
        manifest = self.read(lambda: read_manifest(self.folder))
        self.settings: dict[str, Any] = manifest["settings"]
        self.format_version: int = manifest["format_version"]
        self._digests = {root / name: digest for name, digest in manifest.get("files", {}).items()}

    def is_current(self) -> bool:
        # In this order, no move can pass unseen between the two looks.
        return not self._marker.exists() and _stamp(self.folder.manifest) == self._stamp

    def read(self, load: Callable[[], _T]) -> _T:
        """Return what `load` reads through `atomic.opened`, or raise `Replaced`."""
        try:
            found = self._verified_read(load)
        except Exception:
            if self.is_current():
                raise
        else:
            if self.is_current():
                return found
        raise Replaced

    def _verified_read(self, load: Callable[[], _T]) -> _T:
        try:
            with watching() as paths:
                found = load()
            for path in paths:
                self._verify(path)
        except FileNotFoundError as error:
            raise DamagedFileError(error.filename, f"is missing{_OR_DVC}") from error
        return found

    def _verify(self, path: Path) -> None:
        if path in self._digests and self._verified.get(path, ()) != (stamp := _stamp(path)):
            if digests.of_file(path) != self._digests[path]:
                raise DamagedFileError(path, f"is cut off or changed{_OR_DVC}")
            self._verified[path] = stamp


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
