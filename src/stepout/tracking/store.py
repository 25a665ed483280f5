"""The one module that speaks to MLflow."""

import json
import logging
import os
import re
import shutil
import sys
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from stepout.atomic import replacing
from stepout.errors import StepoutError

if TYPE_CHECKING:
    from mlflow import MlflowClient

_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # By default MLflow retries a dead server for minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
_CHART = "runs?viewStateShareKey=pareto&compareRunsMode=CHART&workflowType=machine_learning"
_LOGGED = "stepout.logged"
_ARTIFACTS = "mlflow-artifacts:/"


@dataclass(frozen=True)
class Store:
    """MLFLOW_TRACKING_URI if that is set, and otherwise mlflow.db and mlartifacts/ in `home`."""

    home: Path

    @property
    def remote(self) -> str | None:
        return os.environ.get("MLFLOW_TRACKING_URI") or None

    @property
    def uri(self) -> str:
        return self.remote or _sqlite(self.database)

    @property
    def database(self) -> Path:
        return self.home.absolute() / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.home.absolute() / "mlartifacts"

    def state(self) -> list[int]:
        """It changes whenever a local store does. A server's is not known, and empty."""
        files = [] if self.remote else sorted(self.home.glob(f"{self.database.name}*"))
        return [value for file in files for value in (file.stat().st_size, file.stat().st_mtime_ns)]

    @cached_property
    def client(self) -> "MlflowClient":
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        from mlflow import MlflowClient
        from mlflow.store.db.db_types import DATABASE_ENGINES

        logging.getLogger("mlflow").setLevel(logging.WARNING)
        if self.remote is None and not self.database.exists():
            self._create()
        elif self.uri.lower().startswith(tuple(DATABASE_ENGINES)):
            self._require_current_schema()
        return MlflowClient(self.uri)

    def reach(self) -> None:
        """Raise if the store as a whole cannot be used."""
        self.client.search_experiments(max_results=1)

    def log(self, sweep: dict[str, Any], files: list[Path]) -> int:
        """Log the sweep's runs that are not there yet, each with the files, and count them.

        `sweep` has `experiment`, `id` and `runs`, which have `name`, `params`, `tags`, `metrics`
        and `curves`. The Pareto chart then shows this sweep, unless its `chart` is false. A run
        that the user deleted counts as there.
        """
        from mlflow.entities import ViewType

        experiment = self._experiment(sweep["experiment"])
        if sweep.get("chart", True):
            self._point_chart_at(experiment, sweep["id"])
        there = self.client.search_runs([experiment], _filter(sweep["id"]), ViewType.ALL, 10_000)
        new = {run["tags"]["fingerprint"]: run for run in sweep["runs"]}
        for run in there:
            fingerprint = run.data.tags.get("fingerprint")
            if run.info.status == "FINISHED":
                new.pop(fingerprint, None)
            elif fingerprint in new and run.info.lifecycle_stage == "active":  # it was cut off
                self.client.delete_run(run.info.run_id)
        for run in new.values():
            self._log_run(experiment, run, files)
        return len(new)

    def chart(self) -> str:
        """The path, on the server, of the Pareto chart of the sweep that was logged last."""
        from mlflow import MlflowException

        try:
            found = self.client.search_experiments(filter_string=f"tags.`{_LOGGED}` LIKE '%'")
        except MlflowException as error:
            raise StepoutError(f"Could not reach MLflow: {error.message[:200]}") from error
        latest = max(found, key=lambda experiment: float(experiment.tags[_LOGGED]), default=None)
        return _chart_path(latest.experiment_id) if latest else "/"

    def server_command(self, port: int) -> list[str]:
        return [
            *(sys.executable, "-m", "mlflow", "server", "--backend-store-uri", self.uri),
            *("--artifacts-destination", self.artifacts.as_uri()),
            *("--host", "127.0.0.1", "--port", str(port), "--workers", "1"),
        ]

    def _create(self) -> None:
        """A half-made store would later be taken for that of an older MLflow."""
        from mlflow.store.db import utils

        with replacing(self.database) as scratch:
            engine = utils.create_sqlalchemy_engine(_sqlite(scratch))
            try:
                utils._initialize_tables(engine)
            finally:
                engine.dispose()

    def _require_current_schema(self) -> None:
        """On opening a database that lacks one of its tables, MLflow migrates it without asking."""
        from mlflow import __version__
        from mlflow.store.db import utils
        from sqlalchemy import inspect
        from sqlalchemy.exc import DBAPIError

        utils._make_parent_dirs_if_sqlite(self.uri)
        engine = utils.create_sqlalchemy_engine(self.uri)
        name = str(engine.url if self.remote else self.database)  # a URL prints no password
        try:
            if not inspect(engine).get_table_names() or (
                utils._all_tables_exist(engine)
                and utils._get_schema_version(engine) == utils._get_latest_schema_revision()
            ):
                return
        except DBAPIError as error:
            raise StepoutError(f"Could not open {name}: {str(error.orig).strip()}.") from error
        finally:
            engine.dispose()
        # Without an address, the command takes MLFLOW_TRACKING_URI.
        upgrade = f"{sys.executable} -m mlflow db upgrade {'' if self.remote else self.uri}".strip()
        raise StepoutError(
            f"{name} does not have the schema of MLflow {__version__}, so it was left untouched. "
            f"If it is an older MLflow's, back it up and run `{upgrade}`, after which that MLflow "
            f"cannot open it. To keep it as it is, {'' if self.remote else 'move it away, or '}"
            "repeat this command with another store in MLFLOW_TRACKING_URI."
        )

    def _experiment(self, name: str) -> str:
        found = self.client.get_experiment_by_name(name)
        if found is None:
            # Unlike MLflow's default, this location is not an absolute path, so the store can move.
            location = _ARTIFACTS + re.sub(r"[^A-Za-z0-9-]+", "_", name)[:64]
            return str(self.client.create_experiment(name, None if self.remote else location))
        if found.lifecycle_stage == "deleted":
            raise StepoutError(
                "That experiment was deleted. Name another with tracking.experiment=NAME, or bring "
                "it back, with all its runs, by `mlflow experiments restore --experiment-id "
                f"{found.experiment_id}`."
            )
        return str(found.experiment_id)

    def _point_chart_at(self, experiment: str, sweep: str) -> None:
        tags = {
            "mlflow.sharedViewState.pareto": json.dumps(_view(sweep)),
            "mlflow.experimentKind": "custom_model_development",
            _LOGGED: str(time.time()),
        }
        if "mlflow.note.content" not in self.client.get_experiment(experiment).tags:
            link = _chart_path(experiment).removeprefix("/")
            tags["mlflow.note.content"] = f"[The Pareto chart of the latest sweep]({link})"
        for key, value in tags.items():
            self.client.set_experiment_tag(experiment, key, value)

    def _log_run(self, experiment: str, run: dict[str, Any], files: list[Path]) -> None:
        from mlflow.entities import Metric, Param

        info = self.client.create_run(experiment, tags=run["tags"], run_name=run["name"]).info
        now = int(time.time() * 1000)
        metrics = [Metric(name, value, now, 0) for name, value in run["metrics"].items()]
        for name, curve in run["curves"].items():
            metrics += [Metric(name, value, now, int(epoch)) for epoch, value in curve.items()]
        params = [Param(key, str(value)) for key, value in run["params"].items()]
        self.client.log_batch(info.run_id, metrics, params)
        for file in files:
            if self.remote is None and info.artifact_uri.startswith(_ARTIFACTS):
                target = self.artifacts / info.artifact_uri.removeprefix(_ARTIFACTS)
                target.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target / file.name)
            else:
                self.client.log_artifact(info.run_id, str(file))
        self.client.set_terminated(info.run_id)


def _sqlite(database: Path) -> str:
    return f"sqlite:///{quote(database.as_posix(), safe='/:')}"


def _filter(sweep: str) -> str:
    return f"tags.sweep = '{sweep}'"


def _chart_path(experiment: str) -> str:
    return f"/#/experiments/{experiment}/{_CHART}"


def _view(sweep: str) -> dict[str, Any]:
    """The UI's own record of a view, which a test checks in a browser."""
    charts = [
        {
            "uuid": metric,
            "type": "SCATTER",
            "metricSectionId": "front",
            "xaxis": {"key": "lambda1", "type": "METRIC"},
            "yaxis": {"key": metric, "type": "METRIC"},
        }
        for metric in ("ndcg", "hr")
    ]
    return {
        "searchFilter": _filter(sweep),
        "compareRunCharts": charts,
        "compareRunSections": [
            {"uuid": "front", "name": "Pareto front", "display": True, "columns": 2}
        ],
        "runsHiddenMode": "SHOW_ALL",
    }
