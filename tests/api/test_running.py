import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import stepout
from samples import BRIEF, ONE_BLEND, ONE_MODEL, QUICK, SMALL, pairs, town_frames, write_town
from stepout.api.settings import settings_for
from stepout.errors import InputError, SettingsError

ONE = [*BRIEF, *ONE_MODEL]


def test_two_clean_runs_give_the_same_front_and_lambda1_rises(demo_run):
    again = stepout.run(out="again", overrides=[*SMALL, "threads=1"])
    assert (again.path / "front.csv").read_bytes() == (demo_run.path / "front.csv").read_bytes()
    lambda1 = dict(demo_run.front.select("point", "lambda1").iter_rows())
    assert demo_run.summary["lambda1_base"] < lambda1["diffnet_plain"] < lambda1["diffnet_alpha3"]
    assert demo_run.summary["synthetic"]
    assert demo_run.front.filter("chosen")["point"].to_list() == [demo_run.summary["chosen"]]


def test_only_training_has_epochs_in_the_timings(demo_run):
    timings = pl.read_csv(demo_run.path / "timings.csv")
    assert timings.columns == ["step", "point", "seconds", "epochs"]
    assert set(timings.drop_nulls("epochs")["step"]) == {"train", "refit"}
    assert "validate" in timings["step"]


def test_the_format_and_the_order_of_rows_change_nothing(town_run, tmp_path):
    interactions, links = town_frames()
    shuffled = interactions.sample(fraction=1, shuffle=True, seed=0)
    shuffled.write_parquet("a.parquet")
    shuffled.write_excel("a.xlsx")
    expected = town_run(*ONE_BLEND).front
    forms = [
        "a.parquet",
        tmp_path / "a.xlsx",
        shuffled.lazy(),
        shuffled.to_pandas().set_index("user_id"),
    ]
    for form in forms:
        assert stepout.run(form, links.reverse(), out="run", overrides=ONE_BLEND).front.equals(
            expected
        )


def test_awkward_ids_come_back_exactly_and_stay_text_in_a_spreadsheet(capsys):
    odd = {"i0": "=1+1", "i1": "<b>x</b>", "i2": "-Ab_c", "i3": "007", "i4": "7", "i5": "u1"}
    interactions = town_frames()[0].with_columns(pl.col("item_id").replace(odd))
    names = pl.DataFrame({"id": ["007"], "name": ["@cmd"]})
    run = stepout.run(interactions, items=names, out="run", overrides=ONE, evaluation={"n": 80})
    assert set(odd.values()) <= set(run.recommend(n=80)["item"])
    written = pl.read_csv("run/recommendations.csv", infer_schema=False)
    assert {"'=1+1", "-Ab_c", "007", "7", "<b>x</b>"} <= set(written["item"])
    assert set(written["name"]) == {"'@cmd", None}
    assert "an apostrophe before 1 id(s)" in capsys.readouterr().err


def test_dislikes_and_exclusions_are_never_served(town, town_run):
    first = town_run(*ONE_BLEND).recommend(["u1", "u2", "u3"], n=1)
    disliked, for_all, for_one = first.select("user", "item").rows()
    liked = town_frames()[0].with_columns(stars=5)
    # The run does not know grump, who likes nothing, or ghost.
    hated, *_, barred = sorted(set(liked["item_id"]) - {for_all[1]})
    dislikes = [(*disliked, 1), ("grump", hated, 1)]
    rows = pl.concat([liked, pl.DataFrame(dislikes, liked.schema, orient="row")])
    excluded = [(None, for_all[1]), for_one, ("grump", barred), ("ghost", barred)]
    exclude = pd.DataFrame(excluded, columns=["user", "item"])
    run = stepout.run(rows, town["links"], exclude=exclude, out="run", overrides=ONE_BLEND)
    assert run.summary["dropped"]["dislikes"] == 2
    for lists in (run.recommend(), run.recommend(n=500), run.recommend(n=500, point="popular")):
        assert not {disliked, for_one} & pairs(lists)
        assert for_all[1] not in lists["item"]
    lists = run.recommend(["grump", "u1", "ghost", "anyone"], n=500, unknown="popular")
    popular = lists.filter(user="anyone")["item"].to_list()
    assert len(popular) == 79
    for user, gone in (("grump", {hated, barred}), ("ghost", {barred})):
        assert lists.filter(user=user)["item"].to_list() == [i for i in popular if i not in gone]


def test_a_run_in_which_every_item_is_excluded_is_refused_before_training(town):
    everything = town_frames()[0].select("item_id").unique()
    with pytest.raises(InputError, match="Every item"):
        stepout.run(**town, exclude=everything, out="run", overrides=ONE)
    assert not list(Path().rglob("models"))


def test_more_sampled_items_than_there_are_means_all(town):
    every, more = (
        stepout.run(**town, out="run", overrides=ONE, evaluation={"sampled_items": count}).front
        for count in (80, 10**9)
    )
    assert more.equals(every)


def test_a_cap_of_one_needs_no_reranker(town, town_run):
    capped = stepout.run(**town, out="capped", overrides=[*ONE_BLEND, "rerank.cap=1"])
    assert capped.recommend().equals(town_run(*ONE_BLEND).recommend())


def test_like_keeps_the_cap_of_a_trained_choice(town):
    settings = [*QUICK, "experiment=quick", "choose.keep_ndcg=1", "choose.keep_coverage=1"]
    last = stepout.run(**town, out="run", overrides=[*settings, "rerank.max_cost=0.0001"])
    assert last.summary["chosen"] == "blend_plain"
    # Without history or friends, a user gets the popular items, so these crowd onto the same ones.
    loners = pl.DataFrame({"from": [f"a{k}" for k in range(200)], "to": "hub"})
    links = pl.concat([town_frames()[1], loners])
    for out in ("second", "third"):
        cap, last = (
            last.summary["cap"],
            stepout.run(town["interactions"], links, like=last, out=out),
        )
        assert last.summary["cap"] == cap
        assert last.recommend()["item"].value_counts()["count"].max() <= cap * 321


def test_a_user_with_every_item_gets_an_empty_list():
    interactions, _ = town_frames()
    glutton = interactions.select(user_id=pl.lit("all"), item_id=pl.col("item_id").unique())
    run = stepout.run(pl.concat([interactions, glutton]), out="run", overrides=ONE_BLEND)
    assert run.recommend("all").is_empty()
    assert run.recommend("all", n=50).is_empty()


def test_like_trains_only_the_chosen_point_with_its_settings(town, tmp_path):
    last = stepout.run(
        **town,
        out="run",
        overrides=[*QUICK, "rerank=none", "blend=false"],
        choose={"point": "diffnet_alpha3"},
        seed=4,
    )
    epochs = json.loads((last.path / "served/choice.json").read_bytes())["epochs"]
    this = stepout.run(**write_town(tmp_path, seed=1), like=last, out="run", evaluation={"n": 5})
    assert this.front["point"].to_list() == ["diffnet_alpha3", "popular", "knn", "random"]
    assert (this.settings["seed"], this.settings["train"]["max_epochs"]) == (4, epochs)
    changes = this.summary["changes"]
    assert changes["metrics"]["ndcg"][1] == this.front["ndcg"][0]
    assert changes["lists"]["users_in_both"] == 120
    assert 0 < changes["lists"]["share_kept"] < 1
    assert len(last.recommend("u1", n=5)) == 5, "an open run follows its folder"
    with pytest.raises(SettingsError, match=r"was run with dataset\.links"):
        stepout.run(town["interactions"], like="run", out="next")


def test_the_default_run_has_two_curves_and_serves_within_the_cap(demo_run):
    front, cap = demo_run.front, demo_run.summary["cap"]
    plain, reranked = front.filter(point="blend_plain"), front.filter(rerank="balanced")
    assert cap == pytest.approx(plain["max_exposure"].item())
    assert reranked["lambda1"].min() > plain["lambda1"].item()
    assert reranked["hr_sampled"].is_null().all()
    assert (reranked["ndcg_change_low"] < reranked["ndcg_change_high"]).all()
    assert (
        front.filter(pl.col("chosen") | pl.col("rerank").is_not_null())["max_exposure"].max()
        <= cap + 1e-7
    )
    served = demo_run.recommend()
    assert len(served) == 10 * demo_run.summary["users"]
    assert served["item"].value_counts()["count"].max() <= round(cap * demo_run.summary["users"])


def test_like_follows_a_reranked_choice(town):
    settings = [
        *BRIEF,
        "sweep=[]",
        "alpha=null",
        "rerank=bridge",
        "rerank.model=svdpp",
        "choose.point=blend_bridge_2",
    ]
    last = stepout.run(**town, out="run", overrides=settings)
    this = stepout.run(**town, like=last, out="next")
    assert this.front["point"].to_list() == [
        "svdpp_plain",
        "blend_plain",
        "blend_bridge_2",
        "popular",
        "knn",
        "random",
    ]
    assert this.recommend().equals(last.recommend())


def test_like_takes_overrides_in_any_form(demo_run):
    was = demo_run.settings["rerank"]["goals"]
    for override in ("rerank.goals.reach=7", "rerank.goals={reach: 7}", "++rerank.goals.reach=7"):
        assert settings_for({}, [override], demo_run).rerank.goals == was | {"reach": 7}


@pytest.mark.parametrize("override", ["rerank=none", "objective=as_printed", "model=svdpp"])
def test_like_refuses_another_method(demo_run, override):
    with pytest.raises(SettingsError, match=f"For {override}, start afresh"):
        settings_for({}, [override], demo_run)


@pytest.mark.usefixtures("with_figure")
def test_repeats_give_a_row_per_seed_and_serve_the_first(town):
    front = stepout.run(**town, out="run", overrides=ONE, repeats=2, seed=5).front
    rows = front.filter(pl.col("model") == "diffnet").select("point", "seed", "pareto", "chosen")
    assert rows.rows() == [
        ("diffnet_plain", 5, True, True),
        ("diffnet_plain_seed6", 6, True, False),
    ]


def test_given_features_reach_the_model():
    rows = town_frames()[0].select(pl.all().str.slice(1))
    np.save("items.npy", np.random.default_rng(0).normal(size=(80, 6)))
    without = stepout.run(rows, out="run", overrides=ONE).front
    run = stepout.run(rows, out="run", overrides=[*ONE, "features.items=items.npy"])
    assert np.load("run/features.npz")["item_features"].shape == (80, 6)
    assert not run.front.equals(without)


def test_a_dump_is_read_from_a_folder_or_an_archive(demo_run):
    shutil.make_archive("dump", "gztar", demo_run.path / "raw")
    for source in (demo_run.path / "raw", "dump.tar.gz"):
        summary = stepout.run(
            source, out="run", overrides=[*ONE, "features.word2vec=false"]
        ).summary
        assert summary["interactions"] == demo_run.summary["interactions"]
        assert summary["split"]["method"] == "by time"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["alpah=2"], "No such setting: alpah. Did you mean alpha?"),
        (["+model.depth=2"], "model.depth=2: No such setting"),
        (["model.dim=many"], "model.dim='many'.*integer"),
        (["model.decay=-1"], "model.decay=-1"),
        (["repeats=100000"], "repeats=100000.* 100"),
        (["alpha=nan"], "alpha=nan"),
        (["dataset=netflix"], "Choose from: demo"),
        (["dataset=yelp_open"], r"dataset\.path=DIR"),
        (["choose.point=best"], "not one of this run's points: diffnet_plain"),
        (["model=joint", "rerank.model.dim=8"], r"set model\.\*"),
        (["rerank.model=als"], "als"),
        (["rerank.keep=11"], "at most evaluation.n=10"),
        (["rerank.goals.reach=-1"], "rerank.goals.reach=-1"),
        (["+rerank.goals.fame=1"], "no goal fame"),
        (["rerank=reach", "rerank.goals.reach=0"], "a weight above 0"),
        (["alpha"], "key=value"),
    ],
)
def test_a_bad_setting_is_refused_before_any_work(tmp_path, overrides, message):
    with pytest.raises(SettingsError, match=message):
        stepout.run(out="run", overrides=overrides)
    assert not list(tmp_path.iterdir())


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"nowhere\.csv does not exist"):
        stepout.run("nowhere.csv", out="run")


def test_nothing_to_pass_on_names_a_user(demo_run):
    for name in ("summary.json", "front.csv", "run.json", "timings.csv"):
        assert "synthetic-u" not in (demo_run.path / name).read_text()
    assert json.loads((demo_run.path / "run.json").read_text())["format_version"] == 2
