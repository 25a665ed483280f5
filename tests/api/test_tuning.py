"""`stepout tune` finds better settings from validation alone, and they take effect in a run."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import ClassVar

import polars as pl
import pytest

import stepout
from samples import pairs, settings_with, town_frames
from stepout.cli.main import main
from stepout.errors import DivergedError, RunFolderError, SettingsError
from stepout.models.registry import search_space
from stepout.models.svdpp import Svdpp
from stepout.settings.points import model_of, points_to_rerank
from stores import logged

SHORT = ["train.max_epochs=6", "model.dim=8", "model.batches=2", "device=cpu", "threads=1"]
UNTRACKED = [*SHORT, "tracking.enabled=false"]


class Slow(Svdpp):
    """Its default rate learns next to nothing, and its largest diverges."""

    defaults: ClassVar = {"rate": 1e-6, "patience": 2, "check_every": 1, "popularity": 0}
    search_space: ClassVar = {
        **dict.fromkeys(("decay", "negatives", "mean", "loss"), ()),
        "rate": (1e-8, 1e-7, 1e-5, 1e-4, 0.03, 0.1, 1e6),
    }


def options(town):
    return ["--interactions", str(town["interactions"]), "--links", str(town["links"])]


@pytest.mark.parametrize("model", ["joint", "diffnet", "svdpp", "pinsage"])
def test_every_declared_value_is_a_valid_setting(model):
    settings = settings_with(f"model={model}").model
    for key, values in search_space(model).items():
        for value in values:
            assert getattr(settings.model_validate(dict(settings) | {key: value}), key) == value


def test_a_users_model_is_searched_to_the_end_of_its_space(town):
    tuned = stepout.tune(**town, model=Slow, trials=20, overrides=UNTRACKED)
    states = dict(tuned.trials.select("rate", "state").iter_rows())
    assert len(tuned.trials) == len(states) == 8
    assert tuned.trials["rate"][0] == 1e-6
    assert tuned.best["rate"] in (0.03, 0.1)
    assert states[1e6] == "diverged"
    assert "pruned" in states.values()
    assert f"model.rate={tuned.best['rate']}" in tuned.overrides


@pytest.mark.parametrize("model", [[], ["model=svdpp"]])
def test_the_printed_commands_serve_the_best_trials_model(town, capsys, model):
    main(["tune", *options(town), "--trials", "3", "--out", "STUDY", *model, *UNTRACKED])
    run_line, dvc_line = map(shlex.split, capsys.readouterr().out.splitlines()[-2:])
    main([*run_line[1:], "rerank.points=2", "tracking.enabled=false"])

    best = json.loads(Path("STUDY/best.json").read_bytes())["trial"]
    trial = json.loads(Path(f"STUDY/trials/trial{best}_plain.json").read_bytes())["trial"]
    (training,) = Path("RUN/training").glob(f"{'svdpp' if model else 'joint'}_plain.json")
    checks = json.loads(training.read_bytes())["valid_ndcg_sampled"]
    assert [[int(epoch), ndcg] for epoch, ndcg in checks.items()] == trial["checks"]
    assert len(list(Path("RUN/models").glob("*_plain.npz"))) == 1

    assert dvc_line[:3] == ["dvc", "exp", "run"]
    settings = settings_with(*dvc_line[4::2])
    assert settings.paths() == {f"dataset.{role}": path for role, path in town.items()}
    assert settings.model.model_dump() == stepout.load("RUN").settings["model"]
    assert model_of(points_to_rerank(settings)[0], settings) == settings.model
    assert trial["values"].items() <= dict(settings.model).items()


def test_the_test_part_changes_no_trial():
    interactions, links = town_frames()
    taken = pairs(interactions)
    free = sorted({(f"u{u}", f"i{i}") for u in range(1, 40) for i in range(40)} - taken)
    interactions = interactions.sample(fraction=1, shuffle=True, seed=0)
    first, second = (
        stepout.tune(
            interactions[100:],
            links,
            valid=interactions[:100],
            test=pl.DataFrame(test, interactions.columns, orient="row"),
            trials=3,
            overrides=UNTRACKED,
        )
        for test in (free[::9], [*free[1::5], ("stranger", "novelty")])
    )
    assert first.trials.equals(second.trials)


def test_a_killed_search_goes_on_as_if_it_had_not_been(town):
    words = ["tune", *options(town), "--trials", "9", *UNTRACKED]
    with subprocess.Popen([sys.executable, "-m", "stepout", *words, "--out", "KILLED"]) as process:
        first = Path("KILLED/trials/trial1_plain.json")
        while process.poll() is None and not first.exists():
            time.sleep(0.005)
        process.kill()
    written = first.stat().st_mtime_ns
    assert not Path("KILLED/trials.csv").exists()
    for out in ("KILLED", "WHOLE"):
        main([*words, "--out", out])
    assert Path("KILLED/trials.csv").read_bytes() == Path("WHOLE/trials.csv").read_bytes()
    assert first.stat().st_mtime_ns == written


def test_a_study_takes_no_trials_of_other_data_or_settings(town):
    before = stepout.tune(**town, trials=1, out="STUDY", overrides=UNTRACKED)
    for other in ("seed=1", "split.seed=1", "model.layers=3", "model=svdpp"):
        with pytest.raises(RunFolderError, match="other data, settings or code"):
            stepout.tune(**town, trials=2, out="STUDY", overrides=[*UNTRACKED, other])
        after = stepout.tune(**town, trials=2, out="STUDY", overrides=UNTRACKED)
        assert after.trials[:1].equals(before.trials)


def test_each_trial_is_logged_once_and_without_the_users_paths(town):
    for trials in (2, 3):
        tuned = stepout.tune(**town, trials=trials, out="STUDY", overrides=SHORT)
    client, runs = logged(experiment="files-tune")
    assert sorted(run.info.run_name for run in runs) == ["trial 0", "trial 1", "trial 2"]
    first = next(run for run in runs if run.info.run_name == "trial 0")
    assert first.data.metrics["trial_ndcg_sampled"] == tuned.trials["ndcg_sampled"][0]
    assert float(first.data.params["model.temperature"]) == tuned.trials["temperature"][0]
    assert client.get_metric_history(first.info.run_id, "valid_ndcg_sampled")
    assert str(town["links"].parent) not in str([run.to_dictionary() for run in runs])


def test_dask_workers_train_the_same_trials(town):
    here, there = (
        stepout.tune(**town, model=Slow, trials=8, overrides=[*UNTRACKED, *runner]).trials
        for runner in ([], ["runner=dask", "runner.workers=2"])
    )
    assert there["trial"].to_list() == list(range(8))
    both = here.join(there, on=["rate", "state"]).filter(state="complete")
    assert len(both) >= 2
    assert both["ndcg_sampled"].equals(both["ndcg_sampled_right"])


def test_what_cannot_be_searched_is_refused(town, demo_run):
    class Mistyped(Svdpp):
        search_space: ClassVar = {"rat": (1, 2)}

    class Negative(Svdpp):
        search_space: ClassVar = {"rate": (-1.0, 0.1)}

    for error, message, wrong in (
        (SettingsError, "at least 1", {"trials": 0}),
        (SettingsError, "not rerank.model", {"rerank": {"model": "svdpp"}}),
        (SettingsError, "rat in its search_space", {"model": Mistyped}),
        (SettingsError, "model.rate=-1.0", {"model": Negative}),
        (SettingsError, "Nothing is left", {"model": Slow, "model.rate": 0.1}),
        (DivergedError, "Every trial", {"model": "svdpp", "model.rate": 1e6, "trials": 2}),
        (RunFolderError, "other than a study", {"out": demo_run.path}),
    ):
        with pytest.raises(error, match=message):
            stepout.tune(**town, overrides=UNTRACKED, **wrong)
