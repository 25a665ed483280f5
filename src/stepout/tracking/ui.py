"""Serving the MLflow UI on loopback."""

import os
import signal
import socket
import subprocess
from pathlib import Path

from stepout.errors import StepoutError
from stepout.progress import show
from stepout.tracking.store import Store

_USUAL_PORT = 5000


def serve(home: Path, port: int | None) -> None:
    """Print the address of the Pareto chart, then run the server, unless a team's one has it."""
    store = Store(home)
    if store.remote is None and not store.database.exists():
        raise StepoutError(f"Nothing is logged in {home.absolute()} yet. Finish a run there first.")
    if store.uri.startswith("databricks"):
        raise StepoutError("Databricks has its own UI. Open Experiments in your workspace.")
    chart = store.chart()
    if store.remote is not None and store.remote.startswith(("http://", "https://")):
        show(f"The Pareto chart: {store.remote.rstrip('/')}{chart}")
        return
    port = port or _free(_USUAL_PORT) or _free(0)
    if port is None or _free(port) is None:
        raise StepoutError(f"Port {port} is taken. Choose another with --port.")
    show(f"The Pareto chart: http://127.0.0.1:{port}{chart}")
    _run_until_stopped(store.server_command(port))


def _run_until_stopped(command: list[str]) -> None:
    """Being terminated or hung up on is taken as Ctrl-C is, so that the server stops too."""
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) is signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    # Its job runner starts a dozen processes, for features that stepout does not use.
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ}
    with subprocess.Popen(command, env=environment) as server:
        try:
            if status := server.wait():
                raise StepoutError(f"MLflow's server stopped with status {status}.")
        except KeyboardInterrupt:
            server.terminate()


def _free(port: int) -> int | None:
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        return None
