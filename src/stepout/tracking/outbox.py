"""Log a finished run's points to MLflow. A sweep waits in an outbox until it is logged."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock

from stepout import digests
from stepout.atomic import copy, read_json, write_json
from stepout.errors import StepoutError
from stepout.progress import say
from stepout.runs.folder import Folder
from stepout.settings.schema import Settings
from stepout.tracking.store import Store
from stepout.tracking.sweep import sweep_record


def log_run(settings: Settings, folder: Folder, home: Path, experiment: str | None = None) -> None:
    """The experiment is that of `tracking.experiment`, else this one, else the data set's name."""
    if settings.tracking.enabled:
        name = settings.tracking.experiment or experiment or settings.dataset.name
        send(
            {"experiment": name} | sweep_record(settings, folder),
            [folder.front, folder.figure],
            home,
        )


def send(sweep: dict[str, Any], files: list[Path], home: Path) -> None:
    """Log the sweep and those that wait. Whatever ails the store, this only warns."""
    store = Store(home)
    # One outbox for each store, so that a team's runs never land in a local one.
    outbox = home / ".mlflow-outbox" / digests.of_values(store.remote)
    has_outbox = _is_writable(outbox)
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
    parcel, receipt = outbox / digests.of_values(sweep), outbox / "receipt.json"
    # Importing MLflow, only to learn that nothing is new, takes longer than an idle run.
    state = store.state()
    if state and receipt.exists() and read_json(receipt) == [parcel.name, state]:
        return
    receipt.unlink(missing_ok=True)
    for file in files:
        copy(file, parcel / "files" / file.name)
    write_json(parcel / "sweep.json", sweep)
    store.reach()
    logged, refused = 0, []
    for record in sorted(outbox.glob("*/sweep.json"), key=lambda path: path.stat().st_mtime):
        waiting = read_json(record)
        try:
            logged += store.log(waiting, sorted(record.with_name("files").iterdir()))
        except Exception as error:  # one that the store refuses must not hold up the others
            refused.append((record.parent, waiting, error))
        else:
            shutil.rmtree(record.parent)
    for folder, waiting, refusal in refused:
        if not parcel.exists() and _fingerprints(waiting) <= _fingerprints(sweep):
            shutil.rmtree(folder)  # its runs have just been logged under another name
        else:
            say(
                f"Warning: could not log to MLflow's experiment {waiting['experiment']!r}. "
                f"{_cause(refusal)} The runs wait in {folder}: delete it to give them up."
            )
    if logged or not parcel.exists():
        say(f"Logged {logged} new run(s) to MLflow.")
    if not refused:
        write_json(receipt, [parcel.name, store.state()])


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _fingerprints(sweep: dict[str, Any]) -> set[str]:
    return {run["tags"]["fingerprint"] for run in sweep["runs"]}


def _cause(error: Exception) -> str:
    first_line = str(error).partition("\n")[0]
    return str(error) if isinstance(error, StepoutError) else f"({first_line[:200]})"
