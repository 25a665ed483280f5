"""Whole runs of the re-ranker, on a synthetic system's candidates."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import stepout
from samples import ROOT, pairs
from stepout.errors import SettingsError
from stepout.ranking.goals import GOALS, Goal

OWN_GOAL = (ROOT / "docs/extending.md").read_text("utf-8").split("```python")[-1].split("```")[0]


def tables(n_users=1200, n_items=400):
    rng = np.random.default_rng(0)
    users, items = np.arange(n_users), np.arange(n_items)
    scores = 2.5 * (users[:, None] % 4 == items % 4) + rng.normal(size=n_items)
    scores += rng.normal(size=scores.shape)
    taken = rng.permuted(np.argsort(-scores - rng.gumbel(size=scores.shape))[:, :15], axis=1)

    def frame(chosen):
        return pl.DataFrame({"user": users.repeat(chosen.shape[1]), "item": chosen.ravel()})

    best = np.argsort(-scores)[:, :100]
    return {
        "interactions": frame(taken[:, :11]),
        "links": pl.DataFrame({"source": users[4:], "target": users[:-4]}),
        "valid": frame(taken[:, 11:]),
        "candidates": frame(best).with_columns(score=np.take_along_axis(scores, best, 1).ravel()),
    }


def rerank(*overrides, **more):
    settings = ["rerank.points=3", "tracking.enabled=false", *overrides]
    return stepout.rerank(**tables() | more, out="run", overrides=settings)


def test_the_default_raises_every_goal_and_says_what_it_costs():
    run = rerank()
    summary, chosen, plain = run.summary, run.front.filter("chosen"), run.front[0]
    assert list(summary["goals"]) == list(GOALS)
    assert all(chosen[name].item() > plain[name].item() for name in GOALS)
    assert 0.04 < summary["estimated_cost"]["share"] <= 0.05
    communities = summary["communities"]
    assert communities["users"] == sorted(communities["users"], reverse=True)
    assert np.greater(communities["chosen"], communities["plain"]).all()
    history = np.average(communities["history"], weights=communities["users"])
    assert summary["history_crossing"] == pytest.approx(history, abs=0.01)


@pytest.mark.parametrize("keep", [None, 8])
def test_served_lists_obey_keep_the_cap_and_exclusions(keep):
    gone = pl.DataFrame({"user": [None, "3"], "item": ["0", "7"]})
    run = rerank(f"rerank.keep={keep or 'null'}", exclude=gone)
    served, plain = run.recommend(), run.recommend(point="given_plain")
    assert pairs(plain.filter(pl.col("rank") <= (keep or 5))) <= pairs(served) != pairs(plain)
    assert len(served) == len(plain)
    assert served["item"].value_counts()["count"].max() <= round(1200 * run.summary["cap"])
    assert "0" not in served["item"]
    assert ("3", "7") not in pairs(served)


@pytest.mark.usefixtures("with_figure")
def test_without_validation_the_points_are_placed_and_nothing_is_estimated():
    run = rerank("rerank=bridge", valid=None)
    assert run.front["point"][3] == "given_bridge_3"
    assert (run.front["cross_community"][:4].diff().drop_nulls() > 0).all()
    assert run.summary["estimated_cost"] is None
    assert run.summary["communities"]["chosen"] is None


def test_too_little_validation_keeps_the_plain_lists_and_says_so():
    summary = rerank(valid=tables()["valid"][:30]).summary
    assert summary["chosen"] == "given_plain"
    assert "too little validation data" in summary["reason"]


def test_a_goal_from_ones_own_file_is_measured_chosen_by_and_served(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("my_goals.py").write_text(OWN_GOAL, "utf-8")
    run = rerank("rerank=my_goals.Niche")
    assert run.summary["goals"] == {"Niche": 1}
    assert run.summary["chosen"].startswith("given_Niche_")
    assert run.front.filter("chosen")["Niche"].item() > 1.05 * run.front["Niche"][0]
    assert pairs(run.recommend()) != pairs(run.recommend(point="given_plain"))
    mixed = rerank("rerank=my_goals.Niche", "rerank.goals.reach=2")
    assert mixed.summary["goals"] == {"reach": 2, "Niche": 1}


class Unmeasured(Goal):
    def terms(self, uptake):
        return np.ones((sum(uptake.shown.shape), 1))


class Flat(Goal):
    def terms(self, uptake):
        return np.ones(sum(uptake.shown.shape))


@pytest.mark.parametrize(("goal", "message"), [(Unmeasured, "`value`"), (Flat, "a row for each")])
def test_a_faulty_goal_is_told_what_it_lacks(goal, message):
    with pytest.raises(SettingsError, match=message):
        rerank(rerank=goal)
