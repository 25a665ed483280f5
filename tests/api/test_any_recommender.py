import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import stepout
from samples import pairs, town_frames
from stepout.cli.main import main
from stepout.errors import InputError, SettingsError

SETTINGS = {"rerank": {"points": 3}, "evaluation": {"n": 5}, "tracking": {"enabled": False}}
ROWS, LINKS = town_frames()
ROWS = ROWS.sample(fraction=1, shuffle=True, seed=0)
TRAIN, VALID, TEST = ROWS[300:], ROWS[:150], ROWS[150:300]


def scored():
    """Some system that knows the planted groups."""
    users, items = np.divmod(np.arange(120 * 80), 80)
    score = (users % 4 == items % 4) + np.random.default_rng(0).normal(0, 0.4, len(users))
    return pl.DataFrame(
        {"user": [f"u{u}" for u in users], "item": [f"i{i}" for i in items], "score": score}
    )


def test_an_audit_of_a_runs_lists_gives_the_runs_metrics():
    run = stepout.rerank(TRAIN, LINKS, candidates=scored(), test=TEST, out="run", **SETTINGS)
    expected = run.front.row(2, named=True)
    lists = pl.read_parquet(f"run/lists/{expected['point']}.parquet").reverse()
    for form in (lists, lists.drop("rank"), lists.drop("score"), lists.reverse()[:, :2]):
        found = stepout.audit(TRAIN, LINKS, lists=form, test=TEST)
        assert found["point"].to_list() == ["lists", "popular", "random"]
        for name in ("hr", "ndcg", "lambda1", "reach", "coverage", "gini", "cross_community"):
            assert found[name][0] == pytest.approx(expected[name])
    assert found["lambda1"][1] == pytest.approx(run.front.filter(point="popular")["lambda1"].item())


def test_audit_prints_json_and_matches_the_baselines_lengths(capsys):
    TRAIN.write_csv("train.csv")
    Path("lists.csv").write_text("user,item\nu1,brand new\nu1,i3\nu2,i3\n", encoding="utf-8")
    main(["audit", "--interactions", "train.csv", "--lists", "lists.csv", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert (found["ndcg"], found["n"]) == (None, 2)
    assert found["coverage"] == pytest.approx(2 / 81)
    assert found["random"]["coverage"] <= 3 / 81


def test_an_audit_cuts_n_to_the_catalogue():
    whole, more = (stepout.audit(TRAIN, lists=scored(), test=TEST, n=n) for n in (80, 10**9))
    assert more.equals(whole)


def test_lists_of_other_ids_are_refused():
    with pytest.raises(InputError, match=r"No item id in the lists.*\['7'\]"):
        stepout.audit(TRAIN, lists=pl.DataFrame({"user": ["u1"], "item": [7]}))


def test_candidates_that_are_all_owned_are_refused():
    with pytest.raises(InputError, match="already has"):
        stepout.rerank(TRAIN, candidates=TRAIN, out="run")


def test_the_scale_of_the_scores_changes_nothing():
    fronts = [
        stepout.rerank(
            TRAIN, LINKS, candidates=scored().with_columns(score=scale), out="run", **SETTINGS
        ).front
        for scale in (pl.col("score"), pl.col("score") * 1e-9 - 1, (9 * pl.col("score")).exp())
    ]
    assert fronts[0].equals(fronts[1])
    assert fronts[0].equals(fronts[2])
    assert fronts[0]["lambda1"][3] > fronts[0]["lambda1"][0]


@pytest.mark.usefixtures("with_figure")
def test_without_validation_no_point_is_chosen():
    stepout.rerank(TRAIN, LINKS, candidates=scored(), valid=VALID, out="run", **SETTINGS)
    run = stepout.rerank(TRAIN, LINKS, candidates=scored(), test=TEST, out="run", **SETTINGS)
    assert run.summary["chosen"] is None
    assert not run.front["chosen"].any()
    assert not list(Path("run").glob("recommendations.*"))
    with pytest.raises(SettingsError, match="no chosen point"):
        run.recommend()
    assert not pairs(run.recommend(point="given_balanced_2")) & pairs(pl.concat([TRAIN, TEST]))


def test_with_validation_capped_lists_are_served_with_the_systems_scores():
    settings = SETTINGS | {"rerank": {"points": 3, "cap": 0.1}}
    run = stepout.rerank(
        TRAIN, LINKS, candidates=scored(), valid=VALID, test=TEST, out="run", **settings
    )
    lists = run.recommend(n=5)
    assert len(lists) == 120 * 5 < len(run.recommend(n=50))
    assert lists["item"].value_counts()["count"].max() <= 12
    assert run.front.filter("chosen")["max_exposure"].item() <= 0.1
    assert not pairs(lists) & pairs(ROWS)
    assert np.array_equal(run.score(lists["user"], lists["item"]), lists["score"])


def test_a_cap_that_cannot_be_met_is_refused():
    with pytest.raises(SettingsError, match="too tight"):
        stepout.rerank(TRAIN, candidates=scored(), out="run", overrides=["rerank.cap=0.02"])
