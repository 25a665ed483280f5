"""Lists that are ranked on request."""

import shutil
from collections import Counter
from pathlib import Path

import hypothesis
import numpy as np
import polars as pl
import pytest
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import stepout
from samples import QUICK, pairs, town_frames
from stepout.atomic import read_json, write_json
from stepout.errors import InputError, SettingsError, UnknownIdError
from stepout.kernels.paging import Page
from stepout.ranking.goals import Goal
from stepout.ranking.live import People
from stepout.runs.folder import Folder
from stepout.serving import blocks, lists, profiles
from stepout.serving.contents import Contents
from stepout.serving.requests import as_ids
from stepout.settings.schema import checked
from stepout.steps import serve

USERS, ITEMS = [f"u{k}" for k in range(120)], [f"i{k}" for k in range(80)]
some_items = st.lists(st.sampled_from([*ITEMS, "unheard of"]), max_size=90)
filters = st.fixed_dictionaries({"allow": st.none() | some_items, "deny": st.none() | some_items})


def left(user, forbidden, allow, deny, universe=ITEMS):
    passing = set(universe if allow is None else allow).intersection(universe) - set(deny or ())
    return {item for item in passing if (user, item) not in forbidden}


def check(table, user, n, possible):
    """The user's list is as full as it can be, has no repeat, and holds only what is possible."""
    own = table.filter(pl.col("user").eq_missing(user))
    assert own["rank"].to_list() == list(range(1, min(n, len(possible)) + 1))
    assert own["item"].is_unique().all()
    assert set(own["item"]) <= possible


def catalogue(run):
    return pl.read_parquet(run.path / "clean/items.parquet")["id"].to_list()


@hypothesis.settings(max_examples=150)
@hypothesis.given(
    st.data(), st.lists(st.sampled_from(USERS), max_size=5), st.integers(1, 90), filters
)
def test_every_list_is_full_and_clean(reranked, forbidden, data, users, n, chosen):
    point = data.draw(st.sampled_from([None, *reranked.front["point"]]))
    table, universe = reranked.recommend(users, n, point, **chosen), catalogue(reranked)
    for user in users:
        check(table, user, n, left(user, forbidden, **chosen, universe=universe))
    longer = reranked.recommend(users, n + data.draw(st.integers(1, 30)), point, **chosen)
    assert_frame_equal(longer.filter(pl.col("rank") <= n), table)
    if point is None:
        assert_frame_equal(reranked.explain(users, n, **chosen)[table.columns], table)


@hypothesis.given(st.data(), st.sampled_from(USERS), st.integers(1, 40), filters)
def test_another_systems_lists_go_as_far_as_its_candidates(
    given, candidates, forbidden, data, user, n, chosen
):
    point = data.draw(st.sampled_from([None, "given_plain", "given_balanced_1"]))
    universe = candidates.filter(user=user)["item"].to_list()
    possible = left(user, forbidden, **chosen, universe=universe)
    check(given.recommend(user, n, point, **chosen), user, n, possible)
    fresh = given.recommend_for(universe[:3], user=user, n=n, **chosen)
    check(fresh, user, n, possible - set(universe[:3]))


@hypothesis.given(
    st.none() | st.sampled_from(USERS),
    some_items,
    st.lists(st.sampled_from([*USERS, "a stranger"]), max_size=5),
    st.integers(1, 90),
    filters,
)
def test_every_fresh_list_is_full_and_clean(reranked, forbidden, user, items, friends, n, chosen):
    table = reranked.recommend_for(items, friends, user, n, **chosen)
    possible = left(user, forbidden, **chosen, universe=catalogue(reranked)) - {*items, "i3", "i8"}
    check(table, user, n, possible)
    assert table["score"].is_finite().all()


def test_longer_lists_start_with_the_stored_ones(reranked, given):
    for run in (reranked, given):
        stored = pl.read_parquet(run.path / "recommendations.parquet")
        assert_frame_equal(run.recommend(), stored)
        assert_frame_equal(run.recommend(n=25).filter(pl.col("rank") <= 10), stored)


def test_the_stored_rule_finds_the_stored_lists_by_itself(reranked, given, monkeypatch):
    """They differ only in who gets the last places of an item under the cap."""

    def without_lists(*args, really=lists._load_source):
        source = really(*args)
        return source._replace(stored=Page(*(part[:, :0].copy() for part in source.stored)))

    monkeypatch.setattr(lists, "_load_source", without_lists)
    for run in (reranked, given):
        stored, live = run.recommend(), stepout.load(run.path).explain()
        assert live["reranked"].mean() > 0.1
        assert len(pairs(stored) & pairs(live)) > 0.95 * len(stored)
        most = [table["item"].value_counts()["count"].max() for table in (live, stored)]
        assert most[0] <= most[1] + 1


class EveryFifth(Goal):
    """This goal computes its gain in a way of its own."""

    def value(self, uptake):
        return float((uptake.shown.indices % 5 == 0).mean())

    def terms(self, uptake):
        return np.zeros((sum(uptake.shown.shape), 1))

    def gain(self, terms, candidates):
        return (candidates.pairs.indices % 5 == 0).astype(np.float32)


@pytest.mark.usefixtures("with_figure")
def test_a_goal_of_ones_own_is_pursued_without_its_code(town):
    overrides = [*QUICK, "experiment=quick", "sweep=[]", "blend=false", "repeats=2", "rerank.cap=1"]
    overrides += ["model.temperature=0.2", "model.dim=32"]
    run = stepout.run(**town, out="run", rerank=EveryFifth, overrides=overrides)
    assert [point.name for point in Contents(run.path).points] == run.front["point"].to_list()
    wanted, deny = catalogue(run)[::5], ITEMS[:20]
    ours, plain = (
        run.recommend(point=point, deny=deny)["item"].is_in(wanted).mean()
        for point in ("joint_EveryFifth_2_seed1", "joint_plain_seed1")
    )
    second_page = run.recommend(point="joint_EveryFifth_2_seed1", n=20).filter(pl.col("rank") > 10)
    assert ours > plain
    assert second_page["item"].is_in(wanted).mean() > 0.25


def test_a_denied_item_changes_only_its_own_place(reranked):
    before = reranked.recommend()
    item = before["item"].mode().sort()[0]
    after = reranked.recommend(deny=item)
    assert len(after) == len(before)
    assert {gone for _, gone in pairs(before) - pairs(after)} == {item}


def plain_lists(run, n, deny=()):
    """Return the best n by the served scores, with no re-ranking, as the longest lists tell."""
    everything = run.recommend(n=100, deny=deny).sort("score", descending=True, maintain_order=True)
    return pairs(everything.group_by("user").head(n))


def test_filtered_and_longer_lists_are_reranked_and_say_where(reranked):
    for deny in ([], reranked.recommend()["item"].unique().sort()[::2]):
        table = reranked.explain(n=20, deny=deny)
        for end in (10, 20):
            page = table.filter(pl.col("rank").is_between(end - 9, end))
            brought_in = pairs(page) - plain_lists(reranked, end, deny)
            assert pairs(page.filter("reranked")) == brought_in
            assert brought_in


def test_a_point_is_ranked_by_its_own_scores(reranked):
    for point in ("joint_plain", "blend_plain", "knn"):
        table = reranked.recommend(["u1", "u6"], n=100, point=point, deny=ITEMS[::3])
        scores = reranked.score(table["user"], table["item"], point)
        np.testing.assert_allclose(table["score"], scores, atol=1e-4)
        assert all(own["score"].is_sorted(descending=True) for own in table.partition_by("user"))


def test_a_capped_trained_point_keeps_its_cap_in_longer_lists(reranked):
    """This serves the model as the choice does where no re-ranked point is good enough."""
    folder = Folder(shutil.copytree(reranked.path, Path("run")))
    write_json(folder.serving, read_json(folder.serving) | {"strength": 0.0, "cap": 0.15})
    serve.run(checked(reranked.settings), folder)
    write_json(folder.manifest, read_json(folder.manifest) | {"files": {}})
    run = stepout.load(folder.root)
    stored, longer = run.recommend(), run.recommend(n=12)
    assert stored["item"].value_counts()["count"].max() == 18
    assert_frame_equal(longer.filter(pl.col("rank") <= 10), stored)
    assert max(Counter(item for _, item in plain_lists(run, 12)).values()) > 30
    full = stored.filter(pl.len().over("item") == 18)["item"]
    assert not longer.filter(pl.col("rank") > 10)["item"].is_in(full.implode()).any()


def test_a_batch_gives_each_user_their_own_list(reranked, monkeypatch):
    options = {"n": 15, "deny": ITEMS[::7]}
    alone = pl.concat(reranked.explain(user, **options) for user in USERS)
    monkeypatch.setattr(blocks, "_MOST_ROWS", 7)
    assert_frame_equal(reranked.explain(USERS, **options), alone)


def test_an_unknown_user_need_not_fail_a_batch(reranked):
    users, known = ["who", "u2", 7, "u1"], reranked.recommend(["u2", "u1"], deny="i0")
    assert_frame_equal(reranked.recommend(users, deny="i0", unknown="skip"), known)
    table = reranked.explain(users, deny="i0", unknown="popular")
    assert table["user"].unique(maintain_order=True).to_list() == ["who", "u2", "7", "u1"]
    assert_frame_equal(table.filter(pl.col("user").is_in(USERS))[known.columns], known)
    rows = town_frames()[0].with_row_index().filter(pl.col("index") % 20 != 7)
    counts = rows.filter(~pl.col("item_id").is_in(["i0", "i3", "i8"]))["item_id"].value_counts()
    assert table.filter(user="who")["score"].to_list() == sorted(counts["count"])[::-1][:10]
    assert len(reranked.recommend("who", n=500, unknown="popular")) == len(catalogue(reranked)) - 2
    assert reranked.recommend("who", unknown="skip").schema == known.schema
    with pytest.raises(SettingsError, match="error, popular, skip"):
        reranked.recommend("u1", unknown="ignore")


@pytest.mark.parametrize(
    "wrong", [Path("sold_out.csv"), pl.DataFrame({"item": ["i1"]}), [("i1",)], [{"item": "i1"}]]
)
def test_a_filter_that_is_no_list_of_ids_is_refused(reranked, wrong):
    with pytest.raises(InputError, match="a list or a column of ids"):
        reranked.recommend("u1", deny=wrong)


@pytest.mark.parametrize(
    "seven",
    [7, 7.0, b"7", " 7 ", np.array(7), np.float32([7]), [np.float32(7)], {b"7"}, pl.Series([7.0])],
)
def test_an_id_is_the_same_in_any_type(seven):
    assert as_ids(seven) == ["7"]


def test_text_and_fractions_keep_their_spelling():
    assert as_ids(iter(["7.0", "007", 7.5, 2**70])) == ["7.0", "007", "7.5", str(2**70)]


def test_a_caller_cannot_change_a_run_through_its_answers(reranked):
    run = stepout.load(reranked.path)
    run.settings["evaluation"]["n"] = 3
    run.front.drop_in_place("chosen")
    assert_frame_equal(run.recommend(), reranked.recommend())


def group(table, column="item"):
    """Return the planted groups of these items."""
    return np.array([int(item[1:]) % 4 for item in table[column]])


@pytest.mark.parametrize("model", ["diffnet", "svdpp", "pinsage", "joint"])
def test_every_model_places_a_newcomer_in_their_group(town, model):
    overrides = [
        *QUICK,
        "experiment=quick",
        "sweep=[]",
        "rerank=none",
        "blend=false",
        f"model={model}",
    ]
    run = stepout.run(**town, out="run", overrides=overrides)
    before = {path: path.stat().st_mtime_ns for path in run.path.rglob("*")}
    for label in range(4):
        by_items = run.recommend_for(ITEMS[label:24:4], n=5)
        by_friends = run.recommend_for(friends=USERS[label + 4 : 28 : 4], n=5)
        assert (group(by_items) == label).mean() >= 0.8
        assert (group(by_friends) == label).mean() >= 0.8
    assert {path: path.stat().st_mtime_ns for path in run.path.rglob("*")} == before


def test_a_newcomers_list_is_reranked(reranked):
    tables = [reranked.recommend_for(ITEMS[k:24:4], USERS[k + 4], explain=True) for k in range(4)]
    assert pl.concat(tables)["reranked"].any()
    assert pl.concat(tables)["user"].is_null().all()


def test_fresh_clicks_move_a_known_users_list(reranked):
    stored = reranked.recommend("u4")
    assert_frame_equal(reranked.recommend_for(["unheard of"], ["u4"], user="u4"), stored)
    moved = reranked.recommend_for(ITEMS[1:60:4], user="u4")
    assert (group(moved) == 1).sum() > (group(stored) == 1).sum()
    with pytest.raises(UnknownIdError, match="Unknown user: 'who'"):
        reranked.recommend_for("i1", user="who")


def test_similar_items_are_those_of_highest_cosine(reranked):
    ids, table = catalogue(reranked), reranked.similar(["i9", "i3", "i9"], n=7)
    assert table.columns == ["item", "similar", "rank", "score"]
    taste = np.load(reranked.path / "served/model.npz")["items"][:, :-1]
    taste /= np.linalg.norm(taste, axis=1, keepdims=True)
    for item, own in zip(["i9", "i3"], table.partition_by("item"), strict=True):
        cosines = dict(zip(ids, taste @ taste[ids.index(item)], strict=True))
        best = sorted(cosines.keys() - {item, "i3", "i8"}, key=cosines.get, reverse=True)[:7]
        assert own["similar"].to_list() == best
        np.testing.assert_allclose(own["score"], [cosines[other] for other in best], atol=1e-5)
    assert len(reranked.similar("i9", n=500)) == len(ids) - 3
    assert reranked.similar([]).schema == table.schema
    with pytest.raises(UnknownIdError, match="Unknown item: 'u1'"):
        reranked.similar("u1")


def test_the_reasons_are_true(reranked):
    rows, links = town_frames()
    liked = pairs(rows.with_row_index().filter(pl.col("index") % 20 != 7).drop("index"))
    rule, table = np.load(reranked.path / "served/rule.npz"), reranked.explain()
    users = pl.read_parquet(reranked.path / "clean/users.parquet")["id"]
    homes = dict(zip(users, rule["rule user_communities"], strict=True))
    homes |= dict(zip(catalogue(reranked), rule["rule item_communities"], strict=True))
    for row in table.iter_rows(named=True):
        user, item = row["user"], row["item"]
        friends = links.filter(pl.col("from") == user)["to"]
        assert row["friends"] == sum((friend, item) in liked for friend in friends)
        assert {(user, own) for own in row["goes_with"]} <= liked
        assert row["outside"] == (homes[user] != homes[item])
    assert table["goes_with"].list.len().mean() > 1
    assert 0 < table["outside"].mean() < 1


def test_a_fresh_list_is_blended_as_a_stored_one_is(reranked):
    """Ranked from their profiles alone, known users get the scores that the run has stored."""
    run, users = Contents(reranked.path), np.arange(1, 120, dtype=np.int32)
    ranker, blend = lists._load_source(run, None).ranker, profiles.served_blend(run)
    vectors, excluded = ranker.vectors.users[users], lists._excluded(run).take(users)
    people = People(users, users, vectors, excluded, lists._no_lists(len(users)))
    fresh = ranker.rank_fresh(people, blend.profiles(users), blend, 20, None)
    known = ranker.rank_known(people, 20, None)
    assert (fresh.items == known.items).all()
    np.testing.assert_allclose(fresh.scores, known.scores, atol=1e-5)


def test_a_signal_is_named_only_where_it_scored(reranked):
    weights, table = read_json(reranked.path / "served/serving.json")["blend"], reranked.explain()
    named = set(table["signals"].explode(empty_as_null=False))
    assert {"model"} < named <= {name for name in weights if any(weights[name])}


def test_another_systems_run_says_what_it_cannot_answer(given):
    with pytest.raises(SettingsError, match="none for a newcomer"):
        given.recommend_for(["i1"])
    with pytest.raises(SettingsError, match="no item vectors"):
        given.similar("i1")
    assert given.explain("u1")["goes_with"].list.len().sum() == 0


@pytest.mark.parametrize("name", ["rule.npz", "newcomers.npz"])
def test_a_cut_off_file_is_named(reranked, name):
    path = shutil.copytree(reranked.path, Path("run")) / "served" / name
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(stepout.StepoutError, match=f"{name} is cut off"):
        stepout.load("run").recommend_for("i1")
