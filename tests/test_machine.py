import shutil

import pytest
import torch

import stepout
from samples import SMALL, settings_with
from stepout import machine
from stepout.engine import execution
from stepout.engine.plan import Task
from stepout.errors import SettingsError
from stepout.models.primitives import Backend
from stepout.ranking import on_torch
from stepout.runs.folder import Folder
from stepout.steps import Step

TRIAL = machine._trial
FAILURES = [
    torch.OutOfMemoryError("Tried to allocate 2.00 GiB"),
    torch.AcceleratorError("device(s) is/are busy or unavailable"),
    RuntimeError("CUDA error: no kernel image is available for execution on the device"),
    RuntimeError("CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`"),
    RuntimeError("cuSPARSE: insufficient resources"),
]


def task_of(run, root):
    return Task(Step(run, ("device",), reads=lambda _: []), Folder(root))


def raising(error):
    def fail(*_):
        raise error

    return fail


@pytest.fixture(autouse=True)
def _a_gpu(monkeypatch):
    """A new process on a machine with a working GPU, for which the CPU stands in if need be."""
    monkeypatch.setattr(machine, "_has_cuda", lambda: True)
    monkeypatch.setattr(machine, "_gpu_abandoned", False)
    if not torch.cuda.is_available():
        monkeypatch.setattr(machine, "_trial", lambda _: TRIAL("cpu"))
    machine._try_out.cache_clear()
    yield
    machine._try_out.cache_clear()


@pytest.mark.parametrize(
    ("wanted", "present", "used"),
    [("auto", True, "cuda"), ("auto", False, "cpu"), ("cpu", True, "cpu"), ("cuda", True, "cuda")],
)
def test_a_gpu_is_used_where_there_is_one(monkeypatch, wanted, present, used):
    monkeypatch.setattr(machine, "_has_cuda", lambda: present)
    assert machine.device(wanted) == used


def test_a_missing_gpu_is_refused_before_any_work(monkeypatch, capsys):
    monkeypatch.setattr(machine, "_has_cuda", lambda: False)
    with pytest.raises(SettingsError, match="no CUDA GPU"):
        stepout.run(out="run", device="cuda")
    assert capsys.readouterr().err == ""


def test_the_gpus_path_gives_the_cpus_metrics(demo_run, monkeypatch, capsys):
    """Without a GPU, torch's own operations run on the CPU in its place."""
    asked, best_items_on = set(), on_torch.best_items_on
    where = "cuda" if torch.cuda.is_available() else "cpu"

    def ranking(device, *inputs):
        asked.add(device)
        return best_items_on(where, *inputs)

    monkeypatch.setattr(Backend, "on", lambda device: Backend(torch.device(where), device == "cpu"))
    monkeypatch.setattr(on_torch, "best_items_on", ranking)
    shutil.copytree(demo_run.path, "run")  # the steps that use no device need not run again
    front = stepout.run(out="run", overrides=[*SMALL, "device=auto"]).front
    assert asked == {"cuda"}
    assert "Trained joint_plain on the GPU" in capsys.readouterr().err
    for metric in ("hr_sampled", "ndcg", "lambda1"):
        expected = demo_run.front[metric].drop_nulls().to_list()
        assert front[metric].drop_nulls().to_list() == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    "on_gpu",
    [*map(raising, FAILURES), lambda: [[0.0] * 3] * 16, lambda: TRIAL("meta")],
    ids=[*map(str, FAILURES), "wrong numbers", "no kernels"],
)
def test_a_gpu_that_fails_its_trial_is_not_used(monkeypatch, capsys, on_gpu):
    monkeypatch.setattr(machine, "_trial", lambda name: TRIAL(name) if name == "cpu" else on_gpu())
    assert [machine.device("auto") for _ in range(3)] == ["cpu"] * 3
    assert capsys.readouterr().err.count("The GPU failed") == 1
    with pytest.raises(SettingsError, match=r"GPU failed.*device=cpu"):
        stepout.run(out="run", device="cuda")


@pytest.mark.parametrize("error", FAILURES, ids=str)
def test_a_step_that_fails_on_the_gpu_starts_again_on_the_cpu(monkeypatch, tmp_path, error):
    def step(settings, _):
        used.append(machine.device(settings.device))
        if used[-1] == "cuda":
            raise error

    used = []
    task = task_of(step, tmp_path)
    with pytest.raises(SettingsError, match=r"GPU failed.*device=cpu"):
        execution.execute(task, settings_with("device=cuda"))
    for _ in range(2):
        execution.execute(task, settings_with("device=auto"))
    assert used == ["cuda", "cuda", "cpu", "cpu"]


@pytest.mark.parametrize(
    ("wanted", "error"), [("auto", RuntimeError("a bug")), ("cpu", FAILURES[0])]
)
def test_no_other_error_is_put_down_to_the_gpu(monkeypatch, tmp_path, capsys, wanted, error):
    task = task_of(raising(error), tmp_path)
    with pytest.raises(type(error)):
        execution.execute(task, settings_with(f"device={wanted}"))
    assert capsys.readouterr().err == ""


def test_a_run_whose_gpu_fails_gives_the_cpus_front(demo_run, monkeypatch, capsys):
    on_cpu, busy = Backend.on("cpu"), raising(FAILURES[1])
    monkeypatch.setattr(Backend, "on", lambda device: on_cpu if device == "cpu" else busy())
    shutil.copytree(demo_run.path, "run")
    assert stepout.run(out="run", overrides=[*SMALL, "device=auto"]).front.equals(demo_run.front)
    assert capsys.readouterr().err.count("The GPU failed") == 1
