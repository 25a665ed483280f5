"""What MLflow is told of a finished run: one MLflow run for each point."""

import json
import shutil
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

import polars as pl

from stepout import __version__, digests
from stepout.atomic import read_json
from stepout.report import front
from stepout.runs.folder import Folder
from stepout.settings.compose import flattened
from stepout.settings.points import BLEND, Point, all_points, model_of, trained_points
from stepout.settings.schema import Settings
from stepout.source_code import source_digest

_SETTINGS_OF_EVERY_POINT = ("dataset", "split", "evaluation")
_SETTINGS_OF_TRAINING = ("features", "train", "half_life")
_SETTINGS_OF_A_SWEEP = (
    *_SETTINGS_OF_EVERY_POINT,
    *_SETTINGS_OF_TRAINING,
    *("model", "objective", "blend", "rerank"),
)


def sweep_record(settings: Settings, folder: Folder) -> dict[str, Any]:
    """Return the sweep as `Store.log` takes it. Its id is the same for any α and seed."""
    data = read_json(folder.split_facts)["fingerprint"]
    params = _params(settings, settings.some_values(*_SETTINGS_OF_A_SWEEP))
    trainings = (read_json(folder.training(point.name)) for point in trained_points(settings))
    params["device"] = " and ".join(sorted({found["device"] for found in trainings})) or "none"
    code = [source_digest("stepout.steps.train"), *map(read_json, folder.code_digests)]
    sweep = digests.of_values(
        data,
        digests.of_file(folder.features if settings.trains else folder.candidates),
        params,
        code,
    )
    tags = shared_tags(settings, sweep) | {"data_fingerprint": data}
    if commit := _commit():
        tags["mlflow.source.git.commit"] = commit
    rows = front.read(folder.front.read_bytes())
    standings = _standings(rows)
    runs = [
        _run(point, settings, folder, tags) | {"standing": standings[point.name]}
        for point in all_points(settings)
        if point.name in standings
    ]
    return {"id": sweep, "runs": runs, "curves": list(front.curves(rows))}


def shared_tags(settings: Settings, sweep: str) -> dict[str, str]:
    """Return the tags that every MLflow run of a sweep, or of a search, has."""
    synthetic = str(settings.dataset.is_synthetic).lower()
    return {"sweep": sweep, "synthetic": synthetic, "stepout_version": __version__}


def _run(point: Point, settings: Settings, folder: Folder, tags: dict[str, str]) -> dict[str, Any]:
    params = _params(settings, _applied_settings(point, settings))
    identity = {
        key: getattr(point, key) for key in ("model", "objective", "alpha", "rerank", "seed")
    } | {"step": point.position}
    metrics, curves = _present(read_json(folder.metrics(point.name))), {}
    baselines = read_json(folder.baselines)
    params |= {f"picked.{key}": v for key, v in _present(baselines.get(point.model, {})).items()}
    if point.source.is_trained:
        training = read_json(folder.training(point.source.name))
        params["device"] = training["device"]
        params |= {f"picked.{key}": value for key, value in training["picked"].items()}
        curves["loss"] = dict(enumerate(training["loss"], 1))
        curves["valid_ndcg_sampled"] = training["valid_ndcg_sampled"]
    if point.model == BLEND:
        picked = read_json(folder.training(point.base.name))["picked"]
        params |= {f"picked.blend.{key}": value for key, value in picked.items()}
    figures = {name: f"{value:.6g}" for name, value in metrics.items()}
    fingerprint = digests.of_values(tags["sweep"], identity, figures)
    return {
        "name": point.name,
        "params": params | _present(identity),
        "tags": tags | {"fingerprint": fingerprint, "group": point.group},
        "metrics": metrics,
        "curves": curves,
    }


def _applied_settings(point: Point, settings: Settings) -> dict[str, Any]:
    """Return the settings that shaped the point, with those of its own model under `model`."""
    values = settings.some_values(*_SETTINGS_OF_EVERY_POINT)
    if point.source.is_trained:
        values |= settings.some_values(*_SETTINGS_OF_TRAINING)
        values["model"] = model_of(point, settings).model_dump(mode="json")
    if point.alpha is not None:
        values |= settings.some_values("objective")
    if point.rerank is not None:
        values["rerank"] = settings.rerank.model_dump(mode="json", exclude={"model"})
    return values


def _params(settings: Settings, values: dict[str, Any]) -> dict[str, Any]:
    """Flatten settings to dotted keys, leaving out unset values, lists and the user's paths."""
    return {
        key: value
        for key, value in _present(flattened(values)).items()
        if not isinstance(value, list) and key not in settings.paths()
    }


def _standings(rows: pl.DataFrame) -> dict[str, dict[str, str]]:
    """Return each point's `pareto`, `chosen` and `curve` in front.csv, by the point's name."""
    standings = {
        name: {"pareto": str(pareto).lower(), "chosen": str(chosen).lower()}
        for name, pareto, chosen in rows.select("point", "pareto", "chosen").iter_rows()
    }
    for title, curve in front.curves(rows).items():
        for name in curve["point"]:
            standings[name]["curve"] = title
    return standings


def _present(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _commit() -> str | None:
    """Return the commit that this code runs from, or that pip installed it from."""
    checkout = Path(__file__).parents[3]
    if (checkout / ".git").exists() and shutil.which("git"):
        head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=checkout, capture_output=True)
        return head.stdout.decode().strip() if head.returncode == 0 else None
    for package in metadata.distributions(name="stepout"):
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id") or None
    return None
