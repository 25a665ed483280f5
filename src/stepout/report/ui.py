"""Serving the MLflow UI on loopback."""

import os
import socket
from pathlib import Path

from stepout.errors import StepoutError
from stepout.report.tracking import Store

_USUAL_PORT = 5000


def serve(home: Path, port: int | None) -> None:
    """Print the address of the Pareto chart, then become the server, unless a team's one has it."""
    store = Store(home)
    if store.remote is None and not store.database.exists():
        raise StepoutError(f"Nothing is logged in {home.absolute()} yet. Finish a run there first.")
    chart = store.chart()
    if store.remote is not None and store.remote.startswith(("http://", "https://")):
        print(f"The Pareto chart: {store.remote.rstrip('/')}{chart}")
        return
    port = port or _free(_USUAL_PORT) or _free(0)
    if port is None or _free(port) is None:
        raise StepoutError(f"Port {port} is taken. Choose another with --port.")
    print(f"The Pareto chart: http://127.0.0.1:{port}{chart}", flush=True)
    command = store.server_command(port)
    # Its job runner starts a dozen processes, for features that stepout does not use.
    os.execve(command[0], command, {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ})


def _free(port: int) -> int | None:
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        return None
