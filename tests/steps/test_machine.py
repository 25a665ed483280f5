import pytest
import torch

import stepout
from samples import SMALL
from stepout.errors import SettingsError
from stepout.models.primitives import Backend
from stepout.ranking import on_torch
from stepout.steps import machine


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

    monkeypatch.setattr(machine, "_has_cuda", lambda: True)
    monkeypatch.setattr(Backend, "on", lambda device: Backend(torch.device(where), device == "cpu"))
    monkeypatch.setattr(on_torch, "best_items_on", ranking)
    front = stepout.run(out="run", overrides=[*SMALL, "device=auto"]).front
    assert asked == {"cuda"}
    assert "Trained joint_plain on the GPU" in capsys.readouterr().err
    for metric in ("hr_sampled", "ndcg", "lambda1"):
        expected = demo_run.front[metric].drop_nulls().to_list()
        assert front[metric].drop_nulls().to_list() == pytest.approx(expected, rel=0.03)


def test_what_does_not_fit_the_gpu_runs_on_the_cpu(demo_run, monkeypatch):
    on_cpu = Backend.on("cpu")

    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(machine, "_has_cuda", lambda: True)
    monkeypatch.setattr(Backend, "on", lambda device: on_cpu if device == "cpu" else full())
    monkeypatch.setattr(on_torch, "best_items_on", full)
    with pytest.raises(SettingsError, match="ran out of memory"):
        stepout.run(out="run", overrides=[*SMALL, "device=cuda"])
    assert stepout.run(out="run", overrides=[*SMALL, "device=auto"]).front.equals(demo_run.front)
