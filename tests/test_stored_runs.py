"""What commit f6d1e65 wrote keeps working. fixtures/make_stored_run.py made the archive."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import stepout
from stepout.cli.main import main
from stepout.errors import RunFolderError
from stepout.tracking.store import Store

ARCHIVE = Path(__file__).parent / "fixtures/f6d1e65.tar.xz"
POINTS = [
    *("diffnet_plain", "diffnet_alpha1", "diffnet_alpha3"),
    *("joint_plain", "joint_lambda1_1", "joint_lambda1_2"),
    *("popular", "random"),
]
TABLES = {
    "interactions": "reviews.csv",
    "links": "friends.csv",
    "items": "items.csv",
    "exclude": "closed.csv",
}
ONE_TRAINING = ["experiment=quick", "rerank=none", "train.max_epochs=2", "device=cpu"]
UNTRACKED = "tracking.enabled=false"
every_point = pytest.mark.parametrize("point", [None, *POINTS])


@pytest.fixture(autouse=True)
def _unpacked(_own_folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(filter="data")


def answer(kind, point=None):
    return pl.read_parquet(f"answers/{kind}-{point or 'served'}.parquet")


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def is_within(old, new):
    """Whether every value of the old is in the new, which may have further keys."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    return old == new


def test_the_folder_opens_whole_and_reading_changes_nothing():
    before, run = files("run"), stepout.load("run")
    was, front = (
        json.loads(Path("answers/run.json").read_bytes()),
        pl.read_parquet("answers/front.parquet"),
    )
    assert sorted(front["point"]) == sorted(POINTS)
    assert_frame_equal(run.front.select(front.columns), front)
    assert is_within(was["summary"], run.summary)
    assert is_within(was["settings"], run.settings)
    run.recommend(n=5)
    assert files("run") == before


@every_point
def test_the_same_lists_are_served(point):
    run, old = stepout.load("run"), answer("lists", point)
    assert_frame_equal(run.recommend(n=5, point=point), old, abs_tol=1e-5)
    some = old.filter(pl.col("rank") <= 2, user="u7")
    assert_frame_equal(run.recommend("u7", n=2, point=point), some, abs_tol=1e-5)


@every_point
def test_the_same_scores_are_given(point):
    old = answer("scores", point)
    scores = stepout.load("run").score(old["user"], old["item"], point)
    np.testing.assert_allclose(scores, old["score"], atol=1e-5)


def test_a_longer_list_is_what_it_was_and_comes_with_the_remedy(capsys):
    run = stepout.load("run")
    reranked, model = answer("lists", "joint_lambda1_1"), run.recommend("u7", n=50)
    assert_frame_equal(run.recommend(n=50, point="joint_lambda1_1"), reranked, abs_tol=1e-5)
    assert len(model) == 50
    assert model["score"].is_sorted(descending=True)
    assert capsys.readouterr().err.count("stepout run --like") == 1


def test_new_calls_are_answered_where_the_folder_can():
    run = stepout.load("run")
    plain = run.recommend("u7", n=6, point="joint_plain")
    denied = run.recommend("u7", n=5, point="joint_plain", deny=plain["item"][0])
    assert denied["item"].to_list() == plain["item"][1:].to_list()
    assert len(run.similar(plain["item"][0], n=4)) == 4
    assert len(run.recommend(["u7", "nobody"], n=5, unknown="popular")) == 10


NEW_CALLS = [
    lambda run: run.recommend("u7", deny="i1"),
    lambda run: run.recommend(allow=["i1", "i2", "i6"]),
    lambda run: run.recommend_for("i1"),
    lambda run: run.explain("u7"),
]


def test_other_new_calls_say_how_to_refresh_it_and_then_work():
    run = stepout.load("run")
    for call in NEW_CALLS:
        with pytest.raises(RunFolderError, match=r"version 1.*stepout run --like"):
            call(run)
    stepout.run(**TABLES, like="run", out="run", overrides=[UNTRACKED, "device=cpu"])
    assert all(len(call(run)) for call in NEW_CALLS)


def test_the_command_serves_the_same_lists(capsys):
    main(["recommend", "run", "-n", "5"])
    printed = pl.read_csv(io.StringIO(capsys.readouterr().out))
    assert printed["user", "item", "rank"].rows() == answer("lists")["user", "item", "rank"].rows()


@pytest.mark.parametrize("out", ["next", "run"])
def test_a_run_like_it_trains_its_chosen_point_with_its_settings(out):
    old = stepout.load("run")
    chosen, settings = old.summary["chosen"], old.settings
    choice = json.loads(Path("run/served/choice.json").read_bytes())
    new = stepout.run(**TABLES, like="run", out=out, overrides=[UNTRACKED, "device=cpu"])
    assert new.summary["chosen"] == chosen
    assert new.summary["goals"] == {"lambda1": 1}
    assert "changes" in new.summary
    assert not {"diffnet_alpha1", "diffnet_alpha3"} & set(new.front["point"])
    settings["rerank"]["model"] |= choice["picked"]
    settings["train"] = {"max_epochs": choice["epochs"], "early_stopping": False}
    for section in ("model", "train", "evaluation", "split"):
        assert is_within(settings[section], new.settings[section])
    assert is_within(settings["rerank"]["model"], new.settings["rerank"]["model"])
    assert set(new.recommend(n=5)["user"]) == set(answer("lists")["user"])


def test_a_rerun_replaces_its_results_and_keeps_a_file_of_ones_own():
    Path("run/lists/notes.txt").write_text("mine", "utf-8")
    following = stepout.load("run")
    rerun, fresh = (
        stepout.run(**TABLES, out=out, overrides=[*ONE_TRAINING, UNTRACKED])
        for out in ("run", "fresh")
    )
    assert_frame_equal(rerun.front, fresh.front)
    assert_frame_equal(following.recommend(), fresh.recommend())
    in_rerun, in_fresh = (
        {path.relative_to(out) for path in files(out)} for out in ("run", "fresh")
    )
    assert in_rerun ^ in_fresh == {Path("lists/notes.txt")}


def logged():
    """Return all that the store holds about each active run, by the run's id."""
    client = Store(Path()).client
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return {
        run.info.run_id: (
            run,
            [m.value for m in client.get_metric_history(run.info.run_id, "loss")],
        )
        for run in client.search_runs(experiments)
    }


def test_the_store_opens_whole():
    runs = {run.info.run_name: (run, losses) for run, losses in logged().values()}
    assert sorted(runs) == sorted(POINTS)
    for row in pl.read_parquet("answers/front.parquet").iter_rows(named=True):
        run, _ = runs[row["point"]]
        assert run.info.status == "FINISHED"
        for metric in ("hr", "ndcg", "lambda1"):
            assert run.data.metrics[metric] == pytest.approx(row[metric], rel=1e-6)
        artifacts = Path("mlartifacts", run.info.artifact_uri.removeprefix("mlflow-artifacts:/"))
        assert (artifacts / "front.csv").read_bytes() == Path("run/front.csv").read_bytes()
    training = json.loads(Path("run/training/joint_plain.json").read_bytes())
    assert runs["joint_plain"][1] == pytest.approx(training["loss"])


def test_the_store_takes_new_runs_and_keeps_its_old_ones():
    old, artifacts = logged(), files("mlartifacts")
    run = stepout.run(**TABLES, out="next", overrides=ONE_TRAINING)
    now = logged()
    for run_id, (was, losses) in old.items():
        kept, kept_losses = now.pop(run_id)
        assert is_within(was.to_dictionary(), kept.to_dictionary())
        assert kept_losses == losses
    assert artifacts.items() <= files("mlartifacts").items()
    assert sorted(new.info.run_name for new, _ in now.values()) == sorted(run.front["point"])
    assert {new.info.experiment_id for new, _ in now.values()} == {was.info.experiment_id}
