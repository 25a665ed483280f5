import subprocess
from subprocess import Popen
from unittest.mock import Mock

import pytest

import stepout
from samples import settings_with
from stepout.engine import compiling
from stepout.engine.plan import CHAIN


@pytest.fixture
def started(monkeypatch, tmp_path):
    """An empty cache, and a stand-in for the process that fills it."""
    monkeypatch.setattr("stepout.kernels.caching._STAMP", tmp_path / "kernels-0.stamp")
    monkeypatch.setattr(subprocess, "Popen", popen := Mock())
    return popen


@pytest.mark.parametrize(("threads", "processes"), [(1, 0), (2, 1)])
def test_only_the_first_run_says_that_it_compiles(started, capsys, threads, processes):
    for _ in range(2):
        compiling.prepare_first_run(settings_with(f"threads={threads}"))
    assert capsys.readouterr().err.count("first run compiles") == 1
    assert started.call_count == processes


def test_the_run_that_fills_the_cache_reaches_every_step(started, monkeypatch):
    compiling.prepare_first_run(settings_with("threads=2"))
    words = started.call_args.args[0]
    monkeypatch.setattr(subprocess, "Popen", Popen)
    run = stepout.run(out="run", overrides=[word for word in words if "=" in word])
    steps = {line.split(",")[0] for line in (run.path / "timings.csv").read_text().splitlines()}
    assert steps >= set(CHAIN)
