"""Logging to an MLflow store, reading it and serving it."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from samples import free_port
from stepout.runs.folder import Folder
from stepout.settings.schema import checked
from stepout.tracking import outbox
from stepout.tracking.store import Store


def log(run, home=".", enabled=True, experiment=None):
    settings = checked(run.settings | {"tracking": {"enabled": enabled, "experiment": experiment}})
    outbox.log_run(settings, Folder(run.path), Path(home))


def logged(home=".", experiment="demo"):
    client = Store(Path(home)).client
    return client, client.search_runs([client.get_experiment_by_name(experiment).experiment_id])


@contextmanager
def served(home, port=None):
    """Run `stepout ui` on the folder's own store, and yield it as soon as it prints its address."""
    command = [sys.executable, "-m", "stepout", "ui", "--port", str(port or free_port())]
    environment = os.environ | {"MLFLOW_TRACKING_URI": ""}
    with subprocess.Popen(
        command,
        cwd=home,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # also under nohup
    ) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()
