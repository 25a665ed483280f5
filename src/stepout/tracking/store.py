"""Opening an MLflow store, and logging sweeps to it."""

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
from stepout.tracking.chart import VIEW_TAG, Chart, sweep_filter, sweep_in, with_colour
from stepout.tracking.standing import standings

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # By default MLflow retries a dead server for minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
_LOGGED_AT_TAG = "stepout.logged"
_ARTIFACTS = "mlflow-artifacts:/"


@dataclass(frozen=True)
class Store:
    """The store that MLFLOW_TRACKING_URI names, or else mlflow.db and mlartifacts/ in `home`."""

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

    def file_stamps(self) -> list[int]:
        """Return the sizes and times of a local store's files. A remote store has none."""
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

    def check_usable(self) -> None:
        """Raise if the store as a whole cannot be used."""
        self.client.search_experiments(max_results=1)

    def log(self, sweep: dict[str, Any], files: list[Path]) -> int:
        """Log the sweep's runs that are not there yet, each with the files, and count them.

        `sweep` has `experiment`, `id` and `runs`, which have `name`, `params`, `tags`, `metrics`
        and `curves`, and may have `standing`: the tags that a later front may change. The Pareto
        chart then shows this sweep, unless its `chart` is false, and colours its `curves` in their
        order. A run that the user deleted counts as there.
        """
        experiment = self._experiment(sweep["experiment"])
        new = {run["tags"]["fingerprint"]: run for run in sweep["runs"]}
        for run in self._runs(experiment, sweep["id"]):
            fingerprint = run.data.tags.get("fingerprint")
            if run.info.status == "FINISHED":
                new.pop(fingerprint, None)
            elif fingerprint in new and run.info.lifecycle_stage == "active":  # it was cut off
                self.client.delete_run(run.info.run_id)
        curves = sweep.get("curves", [])
        for run in new.values():
            # A run that starts with its standing seldom needs a further call to correct it.
            standing = with_colour(run["standing"], curves) if "standing" in run else {}
            self._log_run(experiment, run | {"tags": run["tags"] | standing}, files)
        if sweep.get("chart", True):
            chart = self._chart(experiment, sweep["id"])
            if all("standing" in run for run in sweep["runs"]):
                self._update_standings(chart, sweep["runs"], curves)
            self._share(chart)
        return len(new)

    def latest_chart(self) -> Chart | None:
        """Return the Pareto chart of the sweep that was logged last, if there is one."""
        from mlflow import MlflowException

        try:
            found = self.client.search_experiments(
                filter_string=f"tags.`{_LOGGED_AT_TAG}` LIKE '%'"
            )
        except MlflowException as error:
            raise StepoutError(f"Could not reach MLflow: {error.message[:200]}") from error
        latest = max(found, key=lambda each: float(each.tags[_LOGGED_AT_TAG]), default=None)
        if latest is None or (sweep := sweep_in(latest.tags.get(VIEW_TAG, ""))) is None:
            return None
        return self._chart(latest.experiment_id, sweep)

    def _create(self) -> None:
        """Create the database atomically, for a half-made one would look like an older MLflow's."""
        from mlflow.store.db import utils
        from sqlalchemy import event

        with replacing(self.database) as scratch:
            engine = utils.create_sqlalchemy_engine(_sqlite(scratch))
            # Each of the many migrations would wait for the disk, and `replacing` does that once.
            unsynced = "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY"
            event.listen(engine, "connect", lambda sqlite, _: sqlite.executescript(unsynced))
            try:
                utils._initialize_tables(engine)
            finally:
                engine.dispose()

    def _require_current_schema(self) -> None:
        """Refuse a database of another schema, which MLflow would migrate without asking."""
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
        """Return the id of the experiment, which is created if it does not exist."""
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

    def _runs(self, experiment: str, sweep: str) -> list["Run"]:
        """Return the sweep's runs, including those that were deleted or cut off."""
        from mlflow.entities import ViewType

        return self.client.search_runs([experiment], sweep_filter(sweep), ViewType.ALL, 10_000)

    def _chart(self, experiment: str, sweep: str) -> Chart:
        # Another system's candidates may come without a test part.
        tested = self.client.search_runs(
            [experiment], f"{sweep_filter(sweep)} and metrics.ndcg >= 0", max_results=1
        )
        return Chart(experiment, sweep, "ndcg" if tested else "valid_ndcg")

    def _update_standings(
        self, chart: Chart, latest_runs: list[dict[str, Any]], curves: list[str]
    ) -> None:
        from mlflow.entities import RunTag

        logged = [
            run
            for run in self._runs(chart.experiment_id, chart.sweep)
            if (run.info.status, run.info.lifecycle_stage) == ("FINISHED", "active")
            and "fingerprint" in run.data.tags
        ]
        latest = {run["tags"]["fingerprint"]: run["standing"] for run in latest_runs}
        wanted = standings(logged, latest, curves, chart.accuracy)
        for run in logged:
            if changed := wanted[run.info.run_id].items() - run.data.tags.items():
                self.client.log_batch(run.info.run_id, tags=[RunTag(*tag) for tag in changed])

    def _share(self, chart: Chart) -> None:
        """Save the chart as a view of its experiment, whose description links to it."""
        experiment = chart.experiment_id
        tags = {
            VIEW_TAG: chart.shared_view(),
            "mlflow.experimentKind": "custom_model_development",
            _LOGGED_AT_TAG: str(time.time()),
        }
        if "mlflow.note.content" not in self.client.get_experiment(experiment).tags:
            tags["mlflow.note.content"] = chart.description()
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
