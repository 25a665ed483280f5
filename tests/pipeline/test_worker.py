"""The worker behind DVC's stages, with stand-ins for the stages. The test plays DVC's part."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from samples import ROOT

STAGES = """
import os, time

def exit_status(words):
    print(os.getpid(), flush=True)
    if words == ["slow"]:
        time.sleep(60)
    if words == ["crash"]:
        os._exit(1)
    return 2 if words == ["fail"] else 0
"""


@pytest.fixture(autouse=True)
def _checkout(monkeypatch):
    for name in ("stage.py", "worker.py"):
        shutil.copy(ROOT / "pipeline" / name, name)
    Path("stages.py").write_text(STAGES, "utf-8")
    Path(".dvc/tmp").mkdir(parents=True)
    monkeypatch.setenv("DVC_STAGE", "any")


def start(stage):
    command = [sys.executable, "-m", "stage", stage]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def run(stage):
    """Return the exit status, the id of the process that did the work, and the error output."""
    process = start(stage)
    out, error = process.communicate(timeout=20)
    return process.returncode, int(out), error


def wait_for_end(pid):
    if psutil.pid_exists(pid):
        _, alive = psutil.wait_procs([psutil.Process(pid)], timeout=10)
        assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@pytest.mark.parametrize(("last", "status"), [("track", 0), ("fail", 2)])
def test_one_worker_runs_all_the_stages_and_leaves_nothing_behind(last, status):
    statuses, workers, _ = zip(*map(run, ["check", "clean", "split", last]), strict=True)
    assert statuses == (0, 0, 0, status)
    assert len(set(workers)) == 1
    wait_for_end(workers[0])
    assert list(Path(".dvc/tmp").iterdir()) == []


def test_each_command_starts_with_a_new_worker_for_the_code_may_have_changed():
    first, second, later = (run(stage)[1] for stage in ("check", "check", "track"))
    assert first != second == later
    wait_for_end(first)


def test_a_worker_that_dies_fails_its_stage_and_the_next_gets_another():
    status, dead, error = run("crash")
    assert (status, "process died" in error) == (1, True)
    status, worker, _ = run("track")
    assert status == 0
    assert worker != dead


def test_code_that_is_edited_between_two_stages_is_loaded_anew():
    assert run("check")[0] == 0
    Path("stages.py").write_text(STAGES.replace("else 0", "else 30"), "utf-8")
    Path("pipeline").mkdir()
    shutil.copy("stages.py", "pipeline")
    assert run("track")[0] == 30


def test_killing_a_stage_stops_its_work():
    with start("slow") as process:
        worker = int(process.stdout.readline())
        os.kill(process.pid, signal.SIGKILL)
    wait_for_end(worker)


def test_without_a_place_for_the_socket_a_stage_does_its_own_work():
    shutil.rmtree(".dvc")
    process = start("fail")
    assert (int(process.communicate()[0]), process.returncode) == (process.pid, 2)
