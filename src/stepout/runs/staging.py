"""Replacing a run as a whole: it is built out of sight, and moves in only once it is complete."""

import errno
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stepout.atomic import copy
from stepout.errors import DamagedFileError, RunFolderError
from stepout.runs.folder import Folder
from stepout.runs.manifest import read_manifest

_LOCK, _WORK, READY = (f".stepout-{name}" for name in ("lock", "work", "ready"))
_GONE = ".gone"
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}
_LONGEST_MOVE = 30
"""A reader waits this many seconds for another process to move a run in."""


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yield the folder to build in. It still holds what an unfinished run left there."""
    _require_ours(out)
    out.mkdir(parents=True, exist_ok=True)
    with locked(out, wait=1):  # a reader may hold the lock for a moment
        _move_in(out)
        (out / _WORK).mkdir(exist_ok=True)
        for mark in (out / _WORK).rglob(f"*{_GONE}"):
            mark.unlink()
        yield out / _WORK
        (out / _WORK).rename(out / READY)  # from here on, the new run is the run
        _move_in(out)


def retire(work: Path, name: Path) -> None:
    """Mark a file of the last run, which the new one lacks, to go when that moves in."""
    (work / name).parent.mkdir(parents=True, exist_ok=True)
    (work / f"{name}{_GONE}").touch()


def settle(out: Path) -> None:
    """Wait until no run is moving in, and finish the move of one that was killed."""
    deadline = time.monotonic() + _LONGEST_MOVE
    while (out / READY).exists():
        try:
            with locked(out, wait=0):
                _move_in(out)
        except (RunFolderError, OSError) as error:  # the writer is at it, or this is read-only
            if time.monotonic() > deadline:
                raise RunFolderError(
                    f"A new run has only partly moved into {out}. Opening the folder with the "
                    f"right to write there finishes the move, and so does a rerun. ({error})"
                ) from error
            time.sleep(0.01)


def is_unused(out: Path) -> bool:
    """Return whether a folder holds nothing but what an unfinished run or the system left."""
    return {path.name for path in out.iterdir()} <= {_LOCK, _WORK, *_LITTER}


def _require_ours(out: Path) -> None:
    if not out.exists() or (out / READY).exists():
        return
    if out.is_dir():
        if Folder(out).manifest.exists():
            with suppress(DamagedFileError):
                read_manifest(Folder(out))
            return
        if is_unused(out):
            return
    raise RunFolderError(
        f"{out} holds something other than a run, and was left as it is. "
        "Give --out a new or empty folder."
    )


@contextmanager
def locked(out: Path, wait: float) -> Iterator[None]:
    """Be the only writer of this folder, or refuse after waiting so many seconds."""
    from filelock import FileLock, Timeout

    lock = FileLock(out / _LOCK, timeout=wait)
    try:
        lock.acquire()
    except Timeout as error:
        raise RunFolderError(
            f"Another run is writing to {out}. Wait, or give another --out."
        ) from error
    try:
        yield
    finally:
        lock.release()


def _move_in(out: Path) -> None:
    """Move file by file, so that all others stay. This can be repeated after a kill at any line."""
    ready = out / READY
    if not ready.exists():
        return
    manifest = Folder(ready).manifest
    for file in sorted(filter(Path.is_file, ready.rglob("*")), key=lambda path: path == manifest):
        target = out / file.relative_to(ready)
        if file.suffix == _GONE:
            _remove(target.with_suffix(""))
        else:
            _move(file, target)
    shutil.rmtree(ready)


def _remove(file: Path) -> None:
    if file.is_file():
        file.unlink()
    with suppress(OSError):  # its folder goes too, unless that holds something else
        file.parent.rmdir()


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        file.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # a subfolder may be a link to another disk
            raise
        copy(file, target)
