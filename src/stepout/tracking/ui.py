"""Serving the MLflow UI on loopback."""

import os
import signal
import socket
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stepout.errors import StepoutError
from stepout.progress import say, show
from stepout.tracking.store import Store

if TYPE_CHECKING:
    from fastapi import FastAPI

_HOST = "127.0.0.1"
_USUAL_PORT = 5000
_CHART_PATH = "/chart"


def serve(home: Path, port: int | None) -> None:
    """Serve the store and print the Pareto chart's address. A team's server needs only that."""
    store = Store(home)
    if store.remote is None and not store.database.exists():
        raise StepoutError(f"Nothing is logged in {home.absolute()} yet. Finish a run there first.")
    if store.uri.startswith("databricks"):
        raise StepoutError("Databricks has its own UI. Open Experiments in your workspace.")
    chart = store.latest_chart()
    if store.remote is not None and store.remote.startswith(("http://", "https://")):
        show(f"The Pareto chart: {store.remote.rstrip('/')}{chart.shared_path if chart else '/'}")
        return
    with _bound_socket(port) as listener:
        _serve_until_stopped(_application(store), listener)


def _bound_socket(port: int | None) -> socket.socket:
    """Listen on the port, or if none is given, on the usual one or else on any that is free."""
    for candidate in [port] if port else [_USUAL_PORT, 0]:
        with suppress(OSError):
            return socket.create_server((_HOST, candidate))
    raise StepoutError(f"Port {port} is taken. Choose another with --port.")


def _application(store: Store) -> "FastAPI":
    """Return MLflow's own application, with one more page, which opens the latest chart."""
    # This is how `mlflow server` configures its workers. MLflow reads some of it on import.
    os.environ.update(
        _MLFLOW_SERVER_FILE_STORE=store.uri,
        _MLFLOW_SERVER_SERVE_ARTIFACTS="true",
        _MLFLOW_SERVER_ARTIFACT_ROOT="mlflow-artifacts:/",
        _MLFLOW_SERVER_ARTIFACT_DESTINATION=store.artifacts.as_uri(),
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )
    with warnings.catch_warnings(action="ignore"):  # about MLflow's own use of Starlette
        from mlflow.server import app
        from mlflow.server.assistant.api import assistant_router
        from mlflow.server.fastapi_app import create_fastapi_app

    def open_chart() -> Any:
        chart = store.latest_chart()
        return chart.opening_page() if chart else app.redirect("/")

    app.add_url_rule(_CHART_PATH, view_func=open_chart)
    # Every page calls MLflow's AI assistant, whose routes then race an import and print tracebacks.
    assistant_router.routes.clear()
    application: FastAPI = create_fastapi_app(app)
    return application


def _serve_until_stopped(application: "FastAPI", listener: socket.socket) -> None:
    import uvicorn

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            show(f"The Pareto chart: http://{_HOST}:{listener.getsockname()[1]}{_CHART_PATH}")
            say("That address resets the experiment's charts and columns in your browser.")

    # MLflow's start-up tasks serve only its assistant and its jobs, and one calls on Docker.
    server = Server(uvicorn.Config(application, lifespan="off", log_level="warning"))
    for stop in signal.Signals:
        is_stop = stop.name in ("SIGINT", "SIGTERM", "SIGHUP")
        if is_stop and signal.getsignal(stop) is not signal.SIG_IGN:
            signal.signal(stop, server.handle_exit)
    server.run([listener])
