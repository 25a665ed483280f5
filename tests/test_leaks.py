"""Whatever the test part holds, no model, no choice and no known user's list changes."""

import json
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from scipy.sparse import load_npz

import stepout
from samples import QUICK, pairs, town_frames

TINY = [
    *QUICK,
    "train.max_epochs=4",
    "rerank.model.temperature=0.2",
    "rerank.model.batches=2",
    "rerank.model.dim=16",
    "model.batches=2",
    "choose.keep_ndcg=0",
    "evaluation.sampled_items=30",
    "features.dim=8",
    "features.epochs=1",
    "features.max_words=2000",
    "threads=1",
]
COLUMNS = {"user": pl.String, "item": pl.String, "stars": int, "timestamp": int, "text": pl.String}
START = 1_600_000_000
LINKS = town_frames()[1]
# Ids that sort before, between and after the others, and some that have only been disliked.
NEW_USERS, NEW_ITEMS = ["a", "u10x", "z", "grump"], ["a", "i10x", "z", "dud"]
ITEMS = pl.DataFrame({"id": ["i1", "i2", *NEW_ITEMS], "text": "about a thing " * 5})


def past():
    """Reviews at distinct times. The likes number 864, so 96 more are a tenth."""
    rng = np.random.default_rng(0)
    liked = town_frames()[0].sample(864, shuffle=True, seed=0).rows()
    disliked = {(f"u{u}", f"i{i}") for u, i in rng.integers(80, size=(150, 2))} - set(liked)
    disliked |= {("grump", "i1"), ("u1", "dud"), ("u2", "dud")}
    rated = [(*pair, 5) for pair in liked] + [(*pair, 1) for pair in sorted(disliked)]
    rated = [rated[k] for k in rng.permutation(len(rated))]
    return table(
        (user, item, stars, START + k, f"about {item} and {user}")
        for k, (user, item, stars) in enumerate(rated)
    )


def table(rows):
    return pl.DataFrame(list(rows), COLUMNS, orient="row")


PAST = past()
USERS = st.sampled_from(NEW_USERS) | st.sampled_from(sorted(set(PAST["user"])))
ANY_PAIR = st.tuples(USERS, st.sampled_from(NEW_ITEMS) | st.sampled_from(sorted(set(PAST["item"]))))
PAIRS = ANY_PAIR | st.sampled_from(sorted(pairs(PAST)))
TEXTS = st.lists(st.sampled_from(["about", "i1", "spoiler"]), min_size=1).map(" ".join)
FREE = sorted({(f"u{u}", f"i{i}") for u in range(1, 120) for i in range(80)} - pairs(PAST))
HELD_OUT = (*FREE[0], 5, START, "fine")
NEW_PAIRS = [(user, item) for user in NEW_USERS for item in NEW_ITEMS]
RUNS = settings(max_examples=3, phases=[Phase.explicit, Phase.generate])


def outcome(interactions, *overrides, **tables):
    """All that is fitted or chosen, by id, for those whom the past names."""
    run = stepout.run(
        interactions,
        LINKS,
        items=ITEMS,
        out=mkdtemp(dir="."),
        overrides=[*TINY, *overrides],
        **tables,
    )
    known = np.load(run.path / "split/known.npz")
    ids = {
        side: pl.read_parquet(run.path / f"clean/{side}.parquet")["id"]
        for side in ("users", "items")
    }
    found = {side: ids[side].filter(known[side]).to_list() for side in ids}
    for path in (run.path / "models").iterdir():
        found[path.name] = [np.load(path)[side][known[side]].tobytes() for side in ids]
    for path in (run.path / "lists").iterdir():
        lists = pl.read_parquet(path)
        assert lists.group_by("user").len()["len"].to_list() == [10] * len(ids["users"])
        found[path.name] = lists.filter(pl.col("user").is_in(found["users"])).rows()
    for path in (*run.path.glob("rescored/*"), run.path / "baselines/knn.npz"):
        found[f"{path.parent.name}/{path.name}"] = candidates_by_id(path, ids, known["users"])
    found["recent"] = np.load(run.path / "baselines/recent.npz")["scores"][known["items"]].tobytes()
    for pattern in ("training/*", "metrics/*.known.json", "served/*.json", "baselines/*.json"):
        found |= {str(p.relative_to(run.path)): p.read_bytes() for p in run.path.glob(pattern)}
    found["choice"] = [run.summary[key] for key in ("chosen", "reason", "cap", "lambda1_base")]
    found["valid_ndcg"] = run.front["valid_ndcg"].to_list()
    assert {"joint_plain.npz", "blend_balanced_2.parquet", "served/serving.json"} <= set(found)
    assert {"rescored/blend_plain.npz", "baselines/weighting.json"} <= set(found)
    return found


def candidates_by_id(path, ids, is_known):
    """The items and scores that a file of rescored candidates has for each known user."""
    arrays, items = np.load(path), ids["items"].to_numpy()
    found = []
    for part in (name.removesuffix("starts") for name in arrays if name.endswith("starts")):
        starts, columns, values = (arrays[part + end] for end in ("starts", "columns", "values"))
        rows = (slice(*starts[user : user + 2]) for user in np.flatnonzero(is_known))
        found += [(items[columns[row]].tolist(), values[row].tobytes()) for row in rows]
    assert found
    return found


def differences(first, second):
    return [name for name in first.keys() | second.keys() if first.get(name) != second.get(name)]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """The outcome with a harmless test part, for each way to split."""
    future = table((*pair, 5, START + 10_000 + k, "fine") for k, pair in enumerate(FREE[:96]))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("expected"))
        given = {
            by: outcome(PAST, f"split.by={by}", test=table([HELD_OUT])) for by in ("random", "time")
        }
        return given | {"cut": outcome(pl.concat([PAST, future]))}


@pytest.mark.parametrize("by", ["random", "time"])
@RUNS
@example(rows=[(pair, 9, START - 5, "spoiler " * 9) for pair in NEW_PAIRS])
@example(rows=[(pair, 1, START + 9999, "bad") for pair in [*sorted(pairs(PAST))[::3], *FREE[1::2]]])
@given(
    rows=st.lists(
        st.tuples(PAIRS, st.integers(1, 10), st.integers(START - 99, START + 9999), TEXTS),
        min_size=20,
    )
)
def test_no_test_file_changes_a_model_a_list_or_the_choice(expected, by, rows):
    test = table([HELD_OUT, *((*pair, *rest) for pair, *rest in rows if pair != FREE[0])])
    assert differences(outcome(PAST, f"split.by={by}", test=test), expected[by]) == []


@RUNS
@example(
    new=NEW_PAIRS, again=[(pair, 1, "bad") for pair in [*sorted(pairs(PAST))[::3], *FREE[::30]]]
)
@example(new=[], again=[(pair, 5, "spoiler") for pair in sorted(pairs(PAST))])
@given(
    new=st.lists(ANY_PAIR, min_size=20, max_size=96),
    again=st.lists(st.tuples(PAIRS, st.integers(1, 5), TEXTS), min_size=20),
)
def test_under_a_time_split_the_future_changes_nothing(expected, new, again):
    """The future always has 96 first likes, for their number decides where it begins."""
    liked = pairs(PAST.filter(stars=5))
    first = [pair for pair in dict.fromkeys([*new, *FREE[:200]]) if pair not in liked][:96]
    rows = [(pair, 5, "spoiler") for pair in first]
    rows += [row for row in again if row[1] < 3 or row[0] in liked or row[0] in first]
    future = table(
        (*pair, stars, START + 10_000 + k, text) for k, (pair, stars, text) in enumerate(rows)
    )
    assert differences(outcome(pl.concat([PAST, future])), expected["cut"]) == []


@pytest.fixture(scope="module")
def with_test_only_ids(tmp_path_factory):
    popular = PAST.filter(stars=5)["item"].mode().min()
    rows = [(f"late{k}", item, 5) for k in range(60) for item in (popular, "novel")]
    rows.append((*PAST.filter(stars=5).row(0)[:2], 1))
    test = table((*row, START + 9999, "fine") for row in rows)
    out = tmp_path_factory.mktemp("late") / "run"
    return stepout.run(PAST, LINKS, test=test, out=out, overrides=[*TINY, "rerank.cap=0.3"])


def test_users_and_items_of_the_test_part_alone_are_kept_scored_and_counted(with_test_only_ids):
    run = with_test_only_ids
    assert (run.summary["users"], run.summary["items"]) == (180, 81)
    assert run.front.filter(point="joint_plain")["hr"].item() == 0.5
    assert np.isfinite(run.score("late0", ["novel", "i1"], "joint_plain")).all()
    assert len(run.recommend("late0")) == 10
    assert run.front.drop_nulls("rerank")["max_exposure"].max() <= 0.3


def test_the_front_follows_from_the_lists_of_everyone(with_test_only_ids):
    run = with_test_only_ids
    users, items = (
        pl.read_parquet(run.path / f"clean/{side}.parquet")["id"] for side in ("users", "items")
    )
    links = load_npz(run.path / "clean/links.npz").toarray()
    for row in run.front.iter_rows(named=True):
        lists = pl.read_parquet(run.path / f"lists/{row['point']}.parquet")
        edges = load_npz(run.path / "split/train.npz").toarray()
        edges[users.search_sorted(lists["user"]), items.search_sorted(lists["item"])] = 1
        graph = np.block([[links, edges], [edges.T, np.zeros((81, 81))]])
        assert row["lambda1"] == pytest.approx(np.linalg.eigvalsh(graph)[-1])
        assert row["coverage"] == pytest.approx(lists["item"].n_unique() / 81)


def test_serving_knows_the_dislikes_of_every_part(with_test_only_ids):
    run = with_test_only_ids
    assert run.summary["dropped"]["disliked_later"] == 1
    assert not pairs(run.recommend(n=81, point="popular")) & pairs(PAST)


def test_no_test_file_changes_the_reranking_of_another_systems_lists():
    rng = np.random.default_rng(0)
    candidates = table((*pair, 0, 0, "") for pair in FREE).select(
        "user", "item", score=rng.random(len(FREE))
    )
    found = []
    for name, rows in (
        ("few", []),
        ("many", [(*p, 5) for p in NEW_PAIRS] + [(*p, 1) for p in FREE[1::2]]),
    ):
        test = table([HELD_OUT, *((*row, START, "fine") for row in rows)])
        stepout.rerank(
            PAST[200:],
            LINKS,
            candidates=candidates,
            valid=PAST[:200],
            test=test,
            out=name,
            overrides=["rerank.points=2", "tracking.enabled=false"],
        )
        lists = pl.read_parquet(f"{name}/lists/given_balanced_2.parquet").rows()
        found.append((lists, json.loads(Path(name, "served/serving.json").read_bytes())))
    assert found[0] == found[1]
