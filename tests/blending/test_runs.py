"""The blend and the baselines in whole runs, on synthetic data in which items come and go."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import stepout
from stepout.runs.folder import Folder

BRIEF = ["train.max_epochs=4", "model.temperature=0.2", "model.dim=16", "tracking.enabled=false"]
ACCURATE = ["experiment=accurate", *BRIEF]


def fads():
    """Items are released one after the other, and most are taken while they are new."""
    rng, count = np.random.default_rng(0), 6000
    times = np.sort(rng.random(count))
    items = (400 * times - rng.exponential(60, count)).astype(int) % 400
    users = rng.integers(200, size=count)
    users[-60:] += 200  # they come too late for training
    return pl.DataFrame({"user": users, "item": items, "timestamp": 1.6e9 + 1e7 * times})


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    return stepout.run(fads(), out=tmp_path_factory.mktemp("fads") / "run", overrides=ACCURATE)


def ndcg(run, point):
    return run.front.filter(point=point)["ndcg"].item()


def test_on_dated_data_the_blend_follows_what_is_popular_lately(dated):
    points = ["joint_plain", "blend_plain", "popular", "recent", "knn", "random"]
    assert dated.front["point"].to_list() == points
    assert (dated.summary["chosen"], dated.summary["best_baseline"]) == ("blend_plain", "recent")
    assert min(ndcg(dated, "blend_plain"), ndcg(dated, "recent")) > 2 * ndcg(dated, "popular")
    assert dated.summary["half_life"] <= 0.5


def test_recent_interactions_count_for_more_in_training(dated):
    timeless = stepout.run(
        fads(), out="run", overrides=[*ACCURATE, "half_life=null", "blend=false"]
    )
    assert timeless.summary["half_life"] is None
    for point in ("joint_plain", None):
        means = [run.recommend(point=point)["item"].cast(int).mean() for run in (dated, timeless)]
        assert means[0] > means[1]


def test_a_model_that_only_beats_all_time_popularity_is_warned_of(dated):
    assert "no better than popularity of late" in dated.summary["warnings"][0]


def test_the_run_says_how_many_test_users_have_no_history(dated):
    test = pl.read_parquet(dated.path / "clean/interactions.parquet").sort("time")
    test, train = (
        test.tail(dated.summary["split"]["test"]),
        test.head(dated.summary["split"]["train"]),
    )
    share = 1 - test["user"].unique().is_in(train["user"].implode()).mean()
    assert dated.summary["test_users_without_history"] == pytest.approx(share)
    assert f"{share:.1%} of the test users have no history" in (
        dated.path / "report.html"
    ).read_text("utf-8")


def test_the_served_lists_hold_items_that_came_after_the_training_part(dated):
    assert (dated.recommend()["item"].cast(int) > 330).mean() > 0.5


@pytest.mark.parametrize("point", [None, "blend_plain", "knn"])
def test_scores_agree_with_the_order_of_the_lists(dated, point):
    lists = dated.recommend(["3", "150"], n=400, point=point)
    scores = dated.score(lists["user"], lists["item"], point)
    assert len(lists) > 600
    assert scores == pytest.approx(lists["score"].to_numpy(), abs=1e-4)
    assert lists.select((pl.col("score").diff().over("user") <= 0).all()).item()


def test_without_times_there_is_no_recent_and_a_useless_blend_is_its_model():
    rng = np.random.default_rng(0)
    noise = pl.DataFrame({"user": rng.integers(60, size=300), "item": rng.integers(90, size=300)})
    run = stepout.run(noise, out="run", overrides=ACCURATE)
    assert "recent" not in run.front["point"]
    lists = (run.recommend(n=90, point=point) for point in ("blend_plain", "joint_plain"))
    assert_frame_equal(*(each.drop("item") for each in lists))  # some items tie


def another_systems_lists():
    rng = np.random.default_rng(1)
    return pl.DataFrame(
        {
            "user": np.arange(200).repeat(150),
            "item": np.concatenate([rng.permutation(400)[:150] for _ in range(200)]),
            "score": 1e9 * rng.random(30_000),
        }
    )


def test_another_systems_candidates_are_blended_on_request_and_none_is_added():
    rows, listed = fads(), another_systems_lists()
    given = {"candidates": listed, "valid": rows[5400:], "out": "run"}
    settings = ["rerank=none", "tracking.enabled=false"]
    assert (
        "blend_plain" not in stepout.rerank(rows[:5400], **given, overrides=settings).front["point"]
    )
    run = stepout.rerank(rows[:5400], **given, overrides=[*settings, "blend=true"])
    assert json.loads((run.path / "served/serving.json").read_bytes())["point"] == "blend_plain"
    served = run.recommend().select(pl.col("user", "item").cast(int))
    assert served.join(listed, ["user", "item"], how="anti").is_empty()
    assert len(served) == 2000
    assert (served["item"] > 280).mean() > 0.7


def reranked(rows, *settings, **tables):
    overrides = ["rerank=none", "tracking.enabled=false", *settings]
    lists = another_systems_lists()
    return stepout.rerank(rows, candidates=lists, out="run", overrides=overrides, **tables)


def test_repeats_in_another_systems_test_part_weigh_no_training_pair():
    rows = fads()
    again = rows[:500].with_columns(pl.col("timestamp") + 1e8)
    found = []
    for test in (rows[5400:], pl.concat([rows[5400:], again])):
        run = reranked(rows[:5400], "split.ignore_given=true", test=test)
        found.append(Folder(run.path).evidence.read_bytes())
    assert found[0] == found[1]


def test_the_run_says_which_settings_had_nothing_to_work_on(capsys):
    pairs = fads().select("user", "item").unique(maintain_order=True)
    reranked(pairs, "blend=true", "half_life=0.1", "confidence=2")
    said = capsys.readouterr().err
    for remark in (
        "half_life=0.1 changes nothing",
        "confidence=2 changes nothing",
        "no validation",
    ):
        assert remark in said


def test_a_user_whom_only_the_test_part_names_is_scored_on_everyones_scale():
    rows = fads()
    overrides = [*ACCURATE, "model.popularity=16", "blend=false"]
    run = stepout.run(rows, out="run", overrides=overrides)
    late, known = (run.score(user, ["5", "399"], "joint_plain") for user in (rows[-1, "user"], "3"))
    assert late[0] == pytest.approx(known[0], rel=0.3)
