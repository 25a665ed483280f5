"""Replacing a run as a whole: it is built out of sight, and moves in only once it is complete."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stepout.errors import RunFolderError
from stepout.folder import Folder
from stepout.manifest import read_settings

_LOCK, _WORK, _READY, _OLD = (f".stepout-{name}" for name in ("lock", "work", "ready", "old"))
_GONE = ".gone"
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yield the folder to build in. It still holds what an unfinished run left there."""
    _require_ours(out)
    out.mkdir(parents=True, exist_ok=True)
    with _locked(out, wait=0):
        _move_in(out)
        (out / _WORK).mkdir(exist_ok=True)
        for mark in (out / _WORK).glob(f"*{_GONE}"):
            mark.unlink()
        yield out / _WORK
        (out / _WORK).rename(out / _READY)  # from here on, the new run is the run
        _move_in(out)


def retire(work: Path, name: str) -> None:
    """Mark a file or folder of the last run, which the new one lacks, to go when that moves in."""
    (work / f"{name}{_GONE}").touch()


def settle(out: Path) -> None:
    """Finish the move of a complete run that was killed, or is under way, while moving in."""
    if (out / _READY).exists():
        with _locked(out, wait=30):
            _move_in(out)


def _require_ours(out: Path) -> None:
    if not out.exists() or (out / _READY).exists():
        return
    if out.is_dir():
        if Folder(out).manifest.exists():
            read_settings(Folder(out))
            return
        names = {path.name for path in out.iterdir()} - _LITTER
        if names <= {_LOCK, _WORK}:
            return
    raise RunFolderError(
        f"{out} holds something other than a run, and was left as it is. "
        "Give --out a new or empty folder."
    )


@contextmanager
def _locked(out: Path, wait: float) -> Iterator[None]:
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
    """Safe to repeat after being killed at any line. Files that are not a run's own stay."""
    ready, old = out / _READY, out / _OLD
    if ready.exists():
        old.mkdir(exist_ok=True)
        for entry in sorted(ready.iterdir(), key=lambda path: path == Folder(ready).manifest):
            target = out / entry.name.removesuffix(_GONE)
            retired = entry.suffix == _GONE
            if target.is_dir() or (retired and target.exists()):
                target.rename(old / target.name)
            entry.replace(old / entry.name if retired else target)
        ready.rmdir()
    if old.exists():
        shutil.rmtree(old)
