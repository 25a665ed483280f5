"""The steps' declarations, and the DVC files that are made from them."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from checkout import copy_of_checkout, sh
from samples import ROOT, settings_with
from stepout.atomic import watching
from stepout.engine.execution import execute
from stepout.engine.plan import CHAIN, Task, plan, step_named
from stepout.runs.folder import Folder
from stepout.settings.compose import composed, flattened
from stepout.settings.schema import checked
from stepout.source_code import source_files


def test_the_committed_files_are_current(tmp_path):
    clone = copy_of_checkout(tmp_path)
    sh(clone, "sh", "pipeline/run.sh", "params_file")
    changed = subprocess.check_output(["git", "diff", "--name-only"], cwd=clone, text=True)
    assert changed == "", "run `make params`"


def test_dvc_finds_every_setting_that_a_step_declares():
    params = flattened(composed())
    for key in {key for name in CHAIN for key in step_named(name).settings}:
        assert any(f"{found}.".startswith(f"{key}.") for found in params), key


def test_the_chain_has_every_step():
    modules = {path.stem for path in (ROOT / "src/stepout/steps").glob("[a-z]*.py")}
    assert modules - {"trial"} == set(CHAIN)  # only `stepout tune` runs trials


@pytest.mark.parametrize("setting", ["split", "evaluation.n"])
def test_a_step_can_read_only_the_settings_that_it_declares(tmp_path, setting):
    step = replace(step_named("split"), run=lambda s, _: s.split and s.evaluation.n and None)
    declared = tuple({"split", "evaluation.n", "evaluation.sampled_items"} - {setting})
    with pytest.raises(AttributeError, match=repr(setting.rpartition(".")[2])):
        execute(Task(replace(step, settings=declared), Folder(tmp_path)), settings_with())
    execute(Task(replace(step, settings=(*declared, setting)), Folder(tmp_path)), settings_with())


def test_a_step_reads_only_the_files_that_it_declares(demo_run):
    folder = Folder(Path(shutil.copytree(demo_run.path, "run")))
    settings = checked(demo_run.settings)
    for task in plan(settings, folder):
        with watching() as opened:
            execute(task, settings)
        allowed = {*task.reads, *task.writes}
        assert [path for path in opened if not {path, path.parent} & allowed] == [], task.label


def test_a_stage_for_all_points_declares_every_file_of_each():
    folder = Folder(Path("run"))
    for task in plan(settings_with("repeats=2"), folder):
        if task.point and (whole := task.step.per_point.in_one_stage):
            for own, declared in (
                (task.reads, [*task.step.reads(folder), *whole.reads(folder)]),
                (task.results, whole.writes(folder)),
            ):
                assert all({path, path.parent} & {*declared} for path in own), task.label


def test_a_download_leaves_the_users_files_in_raw_and_none_of_other_data():
    folder, settings = Folder(Path("run")), settings_with()
    folder.raw.mkdir(parents=True)
    for name in ("note.txt", "stale.json"):
        (folder.raw / name).touch()
    dataset = settings.dataset.model_copy(update={"files": [*settings.dataset.files, "stale.json"]})
    execute(Task(step_named("download"), folder), settings.model_copy(update={"dataset": dataset}))
    assert (folder.raw / "note.txt").exists()
    assert not (folder.raw / "stale.json").exists()


@pytest.mark.parametrize(
    ("file", "steps"),
    [
        ("cli/main.py", set()),
        ("report/template/report.html", {"report"}),
        ("report/figure.py", {"pareto"}),
        ("models/diffnet.py", {"train", "refit"}),
        ("data/sources/lastfm.py", {"clean"}),
        ("settings/schema.py", set(CHAIN)),
    ],
)
def test_an_edit_reruns_the_steps_that_run_the_file(file, steps):
    path = ROOT / "src/stepout" / file
    assert path.exists()
    assert {name for name in CHAIN if path in source_files(f"stepout.steps.{name}")} == steps


def test_training_reads_nothing_of_the_test_part():
    folder = Folder(Path())
    trainings = [task for task in plan(settings_with(), folder) if task.step.name == "train"]
    assert trainings
    assert all(folder.test not in task.reads for task in trainings)
