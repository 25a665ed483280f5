"""The pipeline as a user drives it, in a copy of the checkout. Each test goes on from the last."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import stepout
from samples import ROOT, SMALL

SETTINGS = [*(override for override in SMALL if "sweep" not in override), "sweep=[2]", "alpha=2"]
ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def sh(folder, *command, fails=False):
    done = subprocess.run(
        command, cwd=folder, env=os.environ | ENVIRONMENT, capture_output=True, text=True
    )
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stdout + done.stderr


def trained(output):
    return re.findall(r"Running stage '(train@.+|refit)'", output)


def experiment(*more):
    return ["dvc", "exp", "run", *(f"-S{setting}" for setting in [*SETTINGS, *more])]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    for name in ("src", "conf", "pipeline"):
        shutil.copytree(ROOT / name, folder / name)
    (folder / ".dvc").mkdir()
    for name in (
        "dvc.yaml",
        "params.yaml",
        ".gitignore",
        ".dvcignore",
        ".dvc/config",
        ".dvc/.gitignore",
    ):
        shutil.copy(ROOT / name, folder / name)
    sh(folder, "git", "init")
    for key, value in (("name", "stepout tests"), ("email", "tests@example.invalid")):
        sh(folder, "git", "config", f"user.{key}", value)
    sh(folder, "git", "add", ".")
    sh(folder, "git", "commit", "--no-gpg-sign", "-m", "Start")
    sh(folder, "dvc", "repro", "check")  # the committed params.yaml is current
    sh(folder, *experiment())
    return folder


def test_dvc_and_stepout_run_agree(clone):
    run = stepout.run(out="run", overrides=SETTINGS)
    assert (clone / "reports/demo/front.csv").read_bytes() == (run.path / "front.csv").read_bytes()
    assert stepout.load(clone / "runs/demo").recommend().equals(run.recommend())


def test_a_new_alpha_trains_one_model_and_shows_its_metrics(clone):
    output = sh(clone, *experiment("alpha=2.5", "choose.point=diffnet_plain"))
    assert [stage for stage in trained(output) if stage != "refit"] == ["train@diffnet_alpha2.5"]
    shown = json.loads(sh(clone, "dvc", "metrics", "show", "--json"))[""]["data"]
    row = pl.read_csv(clone / "reports/demo/front.csv").filter(alpha=2.5)
    assert shown["reports/metrics.json"]["data"]["lambda1"] == row["lambda1"].item()
    assert "index.html" in sh(clone, "dvc", "plots", "show")


def test_plotting_code_retrains_nothing_and_model_code_does(clone):
    with (clone / "src/stepout/report/figure.py").open("a") as file:
        file.write("# edited\n")
    output = sh(clone, "dvc", "repro")
    assert "Running stage 'pareto'" in output
    assert trained(output) == []
    model = clone / "src/stepout/models/diffnet.py"
    before = model.read_text()
    model.write_text(before + "# edited\n")
    assert trained(sh(clone, "dvc", "repro", "train@diffnet_plain")) == ["train@diffnet_plain"]
    model.write_text(before)


@pytest.mark.parametrize(
    ("file", "command", "remedy"),
    [
        ("params.yaml", ["dvc", "repro"], "edited by hand"),
        ("params.yaml", ["dvc", "exp", "run"], "edited by hand"),
        ("conf/config.yaml", ["dvc", "repro"], "make params"),
    ],
)
def test_an_edit_that_would_be_ignored_or_lost_stops_the_run(clone, file, command, remedy):
    before = (clone / file).read_text()
    (clone / file).write_text(before.replace("repeats: 1", "repeats: 2"))
    output = sh(clone, *command, fails=True)
    assert "repeats: 2" in (clone / file).read_text()
    (clone / file).write_text(before)
    assert remedy in output
    assert trained(output) == []
