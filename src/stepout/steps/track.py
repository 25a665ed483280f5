"""Log a finished run's points to MLflow. A sweep waits in an outbox until it is logged."""

import json
import shutil
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock

from stepout import __version__, digests
from stepout.atomic import copy, read_json, write_json
from stepout.compose import flattened
from stepout.config import Settings
from stepout.errors import StepoutError
from stepout.folder import Folder
from stepout.points import Point, all_points, trained_points
from stepout.progress import say
from stepout.report.tracking import Store

_SHAPING = ("split", "features", "model", "objective", "rerank", "train", "evaluation")


def run(settings: Settings, folder: Folder, home: Path, experiment: str | None = None) -> None:
    """The experiment is that of `tracking.experiment`, else this one, else the data set's name."""
    if settings.tracking.enabled:
        name = settings.tracking.experiment or experiment or settings.dataset.name
        send({"experiment": name} | _sweep(settings, folder), [folder.front, folder.figure], home)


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


def _sweep(settings: Settings, folder: Folder) -> dict[str, Any]:
    """Points share a sweep if they differ in α or seed alone."""
    data = read_json(folder.split_facts)["fingerprint"]
    params = flattened(settings.some_values("dataset", *_SHAPING))
    params = {
        key: value
        for key, value in params.items()
        if value is not None and not isinstance(value, list) and key not in settings.paths()
    }
    trainings = (read_json(folder.training(point.name)) for point in trained_points(settings))
    params["device"] = " and ".join(sorted({found["device"] for found in trainings})) or "none"
    code = digests.of_code("kernels", "models", "training")
    sweep = digests.of_values(
        data,
        digests.of_file(
            folder.features if settings.dataset.candidates is None else folder.candidates
        ),
        params,
        code,
    )
    tags = {
        "sweep": sweep,
        "data_fingerprint": data,
        "synthetic": str(settings.dataset.is_synthetic).lower(),
        "stepout_version": __version__,
    }
    if commit := _commit():
        tags["mlflow.source.git.commit"] = commit
    runs = [_run(point, folder, params, tags) for point in all_points(settings)]
    return {"id": sweep, "runs": runs}


def _run(
    point: Point, folder: Folder, params: dict[str, Any], tags: dict[str, str]
) -> dict[str, Any]:
    identity = {
        key: getattr(point, key)
        for key in ("model", "objective", "alpha", "rerank", "step", "seed")
    }
    metrics, curves = _present(read_json(folder.metrics(point.name))), {}
    if point.beneath.is_trained:
        training = read_json(folder.training(point.beneath.name))
        params = params | {f"picked.{key}": value for key, value in training["picked"].items()}
        curves["loss"] = dict(enumerate(training["loss"], 1))
        curves["valid_ndcg_sampled"] = training["valid_ndcg_sampled"]
    figures = {name: f"{value:.6g}" for name, value in metrics.items()}
    return {
        "name": point.name,
        "params": params | _present(identity),
        "tags": tags | {"fingerprint": digests.of_values(tags["sweep"], identity, figures)},
        "metrics": metrics,
        "curves": curves,
    }


def _present(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _commit() -> str | None:
    """Of the checkout that this code runs from, or that pip installed it from."""
    checkout = Path(__file__).parents[3]
    if (checkout / ".git").exists() and shutil.which("git"):
        head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=checkout, capture_output=True)
        return head.stdout.decode().strip() if head.returncode == 0 else None
    for package in metadata.distributions(name="stepout"):
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id") or None
    return None
