"""What MLflow is told of a finished run: one MLflow run for each point."""

import json
import shutil
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

from stepout import __version__, digests
from stepout.atomic import read_json
from stepout.runs.folder import Folder
from stepout.settings.compose import flattened
from stepout.settings.points import Point, all_points, trained_points
from stepout.settings.schema import Settings

_SHAPING = ("split", "features", "model", "objective", "rerank", "train", "evaluation")


def sweep_record(settings: Settings, folder: Folder) -> dict[str, Any]:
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
