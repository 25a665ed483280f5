"""What each run of a sweep says of itself."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import stepout
from samples import SMALL
from stepout.report.front import CURVE_COLOURS, curves
from stepout.settings.compose import flattened
from stepout.tracking import outbox
from stepout.tracking.chart import CHOSEN_COLOUR, COLOUR_TAG
from stepout.tracking.store import Store
from stores import log, logged


@pytest.fixture(scope="module")
def logged_demo(demo_run, tmp_path_factory):
    home = tmp_path_factory.mktemp("logged")
    log(demo_run, home)
    return home


@pytest.fixture
def _store(logged_demo):
    shutil.copy(logged_demo / "mlflow.db", "mlflow.db")


def tagged(tag, value="true", experiment="demo"):
    runs = logged(experiment=experiment)[1]
    return sorted(run.info.run_name for run in runs if run.data.tags[tag] == value)


def flagged(run, flag):
    return sorted(run.front.filter(flag)["point"])


def send_front(points, front, accuracy="ndcg"):
    """Log points of one sweep. Each is a name, such as `a` or `a_seed1`, with its two figures."""
    runs = [
        {
            "name": name,
            "params": {"objective": "plain", "seed": name.partition("_seed")[2] or 0},
            "tags": {"sweep": "s", "fingerprint": f"{name}{figures}", "group": name[0]},
            "standing": {"pareto": str(name[0] in front).lower(), "chosen": "false"},
            "metrics": dict(zip((accuracy, "lambda1"), figures, strict=True)),
            "curves": {},
        }
        for name, figures in points.items()
    ]
    outbox.send({"experiment": "made up", "id": "s", "runs": runs}, [Path(__file__)], Path())
    return tagged("pareto", experiment="made up")


def test_each_run_lists_only_the_settings_that_applied_to_it(demo_run, logged_demo):
    settings = demo_run.settings
    models = {model["name"]: model for model in (settings["rerank"]["model"], settings["model"])}
    models["blend"] = settings["rerank"]["model"]
    params = {run.info.run_name: run.data.params for run in logged(logged_demo)[1]}
    for row in demo_run.front.iter_rows(named=True):
        own = params[row["point"]]
        sections = {key.partition(".")[0] for key in own if "." in key}
        model = flattened(models.get(row["model"], {}), "model.")
        assert {key: own[key] for key in own if "model." in key} == {
            key: str(value) for key, value in model.items() if value is not None
        }
        assert {"dataset", "split", "evaluation"} <= sections
        assert ("rerank" in sections) == (row["rerank"] is not None)
        assert ("objective" in sections) == (row["alpha"] is not None)
        assert ("train" in sections) == ("features" in sections) == ("device" in own) == bool(model)


@pytest.mark.usefixtures("_store")
def test_each_curve_has_the_colour_that_it_has_in_the_figure(demo_run):
    for colour, curve in zip(CURVE_COLOURS, curves(demo_run.front).values(), strict=False):
        assert tagged(COLOUR_TAG, colour) == sorted(curve.filter(~pl.col("chosen"))["point"])


@pytest.mark.usefixtures("_store")
def test_the_front_and_the_choice_stay_true_as_a_sweep_grows(demo_run):
    assert tagged("pareto") == flagged(demo_run, "pareto")
    assert tagged("chosen") == flagged(demo_run, "chosen") != []
    out = shutil.copytree(demo_run.path, "run")
    grown = stepout.run(out=out, overrides=[*SMALL, "alpha=2.5", "choose.point=diffnet_alpha2.5"])
    log(grown)
    assert len(logged()[1]) == demo_run.front.height + 1
    assert tagged("chosen") == tagged(COLOUR_TAG, CHOSEN_COLOUR) == ["diffnet_alpha2.5"]
    log(demo_run)
    assert tagged("chosen") == tagged(COLOUR_TAG, CHOSEN_COLOUR) == flagged(demo_run, "chosen")
    added = grown.front.filter(pl.col("alpha") == 2.5).row(0, named=True)
    assert (added["point"] in tagged("pareto")) == added["pareto"]


@pytest.mark.usefixtures("_store")
@pytest.mark.parametrize("accuracy", ["ndcg", "valid_ndcg"])
def test_the_front_is_that_of_the_whole_sweep(accuracy):
    first = {"a": (3, 1), "b": (2, 2), "c": (1, 1)}
    assert send_front(first, "ab", accuracy) == ["a", "b"]
    assert send_front({"c": (1, 1), "d": (2, 3)}, "d", accuracy) == ["a", "d"]
    assert send_front(first, "ab", accuracy) == ["a", "d"]
    assert Store(Path()).latest_chart().accuracy == accuracy
    client, runs = logged(experiment="made up")
    client.delete_run(next(run.info.run_id for run in runs if run.info.run_name == "d"))
    assert send_front(first, "ab", accuracy) == ["a", "b"]


@pytest.mark.usefixtures("_store")
def test_seeds_are_compared_by_their_mean():
    assert send_front({"a": (5, 5), "a_seed1": (1, 1)}, "a") == ["a", "a_seed1"]
    assert send_front({"b": (4, 4)}, "b") == ["b"]


@pytest.mark.usefixtures("_store")
def test_a_point_that_was_measured_again_counts_with_its_latest_figures():
    send_front({"a": (5, 5), "b": (2, 2)}, "a")
    assert send_front({"a": (1, 1), "b": (2, 2)}, "b") == ["b"]
