"""Log a finished run's points to MLflow. A sweep waits in an outbox until it is logged."""

import gc
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from stepout import digests
from stepout.atomic import copy, read_json, write_json
from stepout.errors import StepoutError
from stepout.paths import is_writable
from stepout.progress import say
from stepout.runs.folder import Folder
from stepout.settings.schema import Settings
from stepout.tracking.store import Store
from stepout.tracking.sweep import sweep_record


def log_run(settings: Settings, folder: Folder, home: Path, experiment: str | None = None) -> None:
    """Log a run folder's points, unless tracking is off.

    The experiment's name is `tracking.experiment`, or else `experiment`, or else the data set's.
    """
    if settings.tracking.enabled:
        name = settings.tracking.experiment or experiment or settings.dataset.name
        send(
            {"experiment": name} | sweep_record(settings, folder),
            [folder.front, folder.figure],
            home,
        )


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Pause the collector, which would spend a second on the objects of MLflow's imports."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_garbage_collection()
def send(sweep: dict[str, Any], files: list[Path], home: Path) -> None:
    """Log the sweep and any that wait in the outbox. A failure is only a warning."""
    store = Store(home)
    # One outbox for each store, so that a team's runs never land in a local one.
    outbox = home / ".mlflow-outbox" / digests.of_values(store.remote)
    has_outbox = is_writable(outbox)
    try:
        if has_outbox:
            # Two processes that create the store at once would collide, or log a point twice.
            with FileLock(home / ".mlflow.lock"):
                _send_through(outbox, store, sweep, files)
        elif store.remote:
            say(f"Logged {store.log(sweep, files)} new run(s) to MLflow.")
        else:
            raise StepoutError(
                f"{home.absolute()} is read-only. Run in another folder, "
                "or set MLFLOW_TRACKING_URI or tracking.enabled=false."
            )
    except Exception as error:
        later = " The runs wait in .mlflow-outbox/ for the next one." if has_outbox else ""
        say(f"Warning: could not log to MLflow. {_cause(error)}{later}")


def _send_through(outbox: Path, store: Store, sweep: dict[str, Any], files: list[Path]) -> None:
    """Put the sweep in the outbox, unless it was the last one logged, and then log the outbox."""
    entry, last_logged = outbox / digests.of_values(sweep), outbox / "last-logged.json"
    # Opening the store only to learn that nothing is new takes 1.8 s, mostly to import MLflow.
    # Without that, repeating a finished run of the demo takes 0.6 s in all.
    stamps = store.file_stamps()
    if stamps and last_logged.exists() and read_json(last_logged) == [entry.name, stamps]:
        return
    last_logged.unlink(missing_ok=True)
    for file in files:
        copy(file, entry / "files" / file.name)
    write_json(entry / "sweep.json", sweep)
    store.check_usable()
    logged, refused = 0, []
    for record in sorted(outbox.glob("*/sweep.json"), key=lambda path: path.stat().st_mtime):
        waiting = read_json(record)
        try:
            logged += store.log(waiting, sorted(record.with_name("files").iterdir()))
        except Exception as error:  # one that the store refuses must not hold up the others
            refused.append((record.parent, waiting, error))
        else:
            shutil.rmtree(record.parent)
    is_logged = not entry.exists()
    for folder, waiting, refusal in refused:
        if is_logged and _fingerprints(waiting) <= _fingerprints(sweep):
            shutil.rmtree(folder)  # its runs have just been logged under another name
        else:
            say(
                f"Warning: could not log to MLflow's experiment {waiting['experiment']!r}. "
                f"{_cause(refusal)} The runs wait in {folder}: delete it to give them up."
            )
    if logged or is_logged:
        say(f"Logged {logged} new run(s) to MLflow.")
    if not refused:
        write_json(last_logged, [entry.name, store.file_stamps()])


def _fingerprints(sweep: dict[str, Any]) -> set[str]:
    return {run["tags"]["fingerprint"] for run in sweep["runs"]}


def _cause(error: Exception) -> str:
    first_line = str(error).partition("\n")[0]
    return str(error) if isinstance(error, StepoutError) else f"({first_line[:200]})"
