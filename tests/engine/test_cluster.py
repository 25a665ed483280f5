"""runner=dask, with real worker processes on loopback."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from distributed import Client

import stepout
from samples import ROOT, SMALL, free_port, server, settings_with
from stepout.cli.main import main
from stepout.engine.cluster import one_cluster
from stepout.errors import ClusterError, DivergedError, SettingsError

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def scheduler():
    port = free_port()
    command = [*DASK, "scheduler", *LOOPBACK, "--port", str(port)]
    with server(command, port, stderr=subprocess.DEVNULL) as process:
        yield f"tcp://127.0.0.1:{port}", process


@contextmanager
def worker(address, home, **environment):
    """It works in a folder of its own, where the run's relative paths lead nowhere."""
    port = free_port()
    home.mkdir()
    command = [*DASK, "worker", address, *LOOPBACK, "--worker-port", str(port), "--no-nanny"]
    command += ["--nthreads", "1", "--local-directory", str(home)]
    with (
        (home / "log").open("w") as log,
        server(command, port, cwd=home, stderr=log, env=os.environ | environment) as process,
    ):
        yield process


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    homes = [tmp_path_factory.mktemp("cluster") / "worker" for _ in range(2)]
    with ExitStack() as stack:
        address, _ = stack.enter_context(scheduler())
        processes = [stack.enter_context(worker(address, home)) for home in homes]
        yield address, homes, processes


@pytest.fixture
def _untrained(demo_run, _own_folder):
    """Put the demo's run into ./run without its models, so that a run there must train them all.

    The later steps are done again only if a model then differs.
    """
    shutil.copytree(demo_run.path, "run", ignore=shutil.ignore_patterns("models"))


untrained = pytest.mark.usefixtures("_untrained")


def run(*more):
    return stepout.run(out="run", overrides=[*SMALL, "runner=dask", *more])


def until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.01)
    raise TimeoutError


def same_front(first, second):
    return (first.path / "front.csv").read_bytes() == (second.path / "front.csv").read_bytes()


@untrained
def test_workers_give_the_same_front_and_get_each_file_once(cluster, demo_run):
    address, homes, _ = cluster
    seen = set()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, f"runner.address={address}")
        while not running.done():
            with suppress(OSError):
                inputs = (path for home in homes for path in home.rglob("stepout-*/**/*.npz"))
                seen |= {(path, path.stat().st_mtime_ns) for path in inputs if sent(path)}
            time.sleep(0.01)
    assert same_front(running.result(), demo_run)
    names = ["eigenvector", "evidence", "features", "known", "links", "train", "valid"]
    assert sorted(path.stem for path, _ in seen) == sorted(names * 2)
    assert all("Trained" in (home / "log").read_text() for home in homes)
    assert not [path for home in homes for path in home.rglob("stepout-*")]


def sent(path):
    return path.parent.name != "models" and not path.name.startswith(".")


@untrained
def test_a_workers_error_reaches_the_user_as_it_is(cluster):
    with pytest.raises(DivergedError, match="lower rate"):
        run(f"runner.address={cluster[0]}", "model.rate=1e9")


@untrained
def test_a_killed_worker_loses_nothing(cluster, demo_run):
    address, _, processes = cluster
    with ThreadPoolExecutor() as pool, Client(address, set_as_default=False) as client:
        pids = client.run(os.getpid)
        victim = next(name for name, pid in pids.items() if pid == processes[0].pid)
        until(lambda: not any(client.processing().values()))
        running = pool.submit(run, f"runner.address={address}")
        until(lambda: client.processing()[victim])
        processes[0].kill()
        assert same_front(running.result(), demo_run)
        assert victim not in client.nthreads()


@untrained
def test_a_worker_that_dies_while_it_gets_the_data_loses_nothing(cluster, demo_run, tmp_path):
    address, homes, _ = cluster
    with worker(address, tmp_path / "frozen") as frozen, ThreadPoolExecutor() as pool:
        with Client(address, set_as_default=False) as client:
            until(lambda: frozen.pid in client.run(os.getpid).values())
        frozen.send_signal(signal.SIGSTOP)
        running = pool.submit(run, f"runner.address={address}")
        until(lambda: list(homes[1].rglob("features.npz")))
        frozen.kill()
        assert same_front(running.result(), demo_run)
    assert not list(homes[1].rglob("stepout-*"))


@untrained
def test_local_workers_serve_a_script_without_a_main_guard(demo_run):
    overrides = [*SMALL, "runner=dask", "runner.workers=2"]
    Path("script.py").write_text(
        f"import stepout\nstepout.run(out='run', overrides={overrides})", encoding="utf-8"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"Training 4 model\(s\) on 2 Dask worker", done.stderr)
    assert "Traceback" not in done.stderr
    assert same_front(stepout.load("run"), demo_run)


def test_a_local_worker_that_is_slow_to_stop_is_killed():
    def linger():
        threading.Thread(target=time.sleep, args=(600,), daemon=False).start()
        return os.getpid()

    with (
        one_cluster(settings_with("runner=dask"), 1) as (settings, _),
        Client(settings.runner.address, set_as_default=False) as client,
    ):
        (pid,) = client.run(linger).values()
    assert not psutil.pid_exists(pid)


def test_an_unreachable_scheduler_is_a_clear_error(capsys):
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(SystemExit, match="2"):
        main(
            ["run", "--out", "run", "runner=dask", f"runner.address={address}", "runner.timeout=1"]
        )
    assert re.fullmatch(
        f"stepout: Could not reach a Dask scheduler at {address}.*\n", capsys.readouterr().err
    )


@untrained
def test_no_worker_a_worker_with_other_code_and_a_lost_scheduler_are_clear_errors(tmp_path):
    other = shutil.copytree(ROOT / "src", tmp_path / "other")
    with (other / "stepout/models/diffnet.py").open("a") as file:
        file.write("# edited\n")
    with scheduler() as (address, process):
        with pytest.raises(ClusterError, match="no worker"):
            run(f"runner.address={address}", "runner.timeout=1")
        with (
            worker(address, tmp_path / "a", PYTHONPATH=str(other)),
            pytest.raises(ClusterError, match="has other code"),
        ):
            run(f"runner.address={address}")
        with worker(address, tmp_path / "b"), ThreadPoolExecutor() as pool:
            running = pool.submit(run, f"runner.address={address}", "runner.timeout=2")
            until(lambda: list((tmp_path / "b").rglob("features.npz")))
            process.kill()
            with pytest.raises(ClusterError, match="Lost the Dask scheduler"):
                running.result()


def test_an_address_without_dask_is_refused():
    with pytest.raises(SettingsError, match="need runner=dask"):
        stepout.run(out="run", overrides=["runner.address=tcp://127.0.0.1:1"])
