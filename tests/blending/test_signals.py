"""The compiled signals against their formulas, on dense matrices."""

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array, eye_array

from samples import sparse
from stepout.blending.blend import MODEL_ALONE, Blend
from stepout.blending.neighbourhood import neighbourhood
from stepout.blending.similarity import Knn, ease, nearest_items
from stepout.data.evidence import Evidence, Weighting
from stepout.errors import InputError
from stepout.kernels.signals import SIGNALS
from stepout.kernels.walks import MOST_WALKED, Rows, best_of_product
from stepout.models.vectors import Vectors
from stepout.ranking.blended import best_of_model

USERS, ITEMS = 40, 45


def dense(rows, width):
    shape = len(rows.starts) - 1, width
    return csr_array((rows.values, rows.columns, rows.starts), shape).toarray()


@pytest.fixture(scope="module")
def world():
    rng = np.random.default_rng(0)
    owned = rng.random((USERS, ITEMS)) < 0.2
    owned[0] = False
    followed = (rng.random((USERS, USERS)) < 0.1) * (1 - np.eye(USERS)) * rng.random((USERS, USERS))
    pairs = sparse(owned)
    evidence = Evidence(pairs, 0.5 + rng.random(pairs.nnz), rng.random(pairs.nnz))
    weighting, links = Weighting(0.3, 1), (followed + followed.T) > 0
    vectors = Vectors(*(rng.standard_normal((count, 9), np.float32) for count in owned.shape))
    known = neighbourhood(evidence, weighting, sparse(links), sparse(followed))
    return Blend(known, vectors, MODEL_ALONE), evidence.weighted(weighting), links, followed


def test_every_signal_follows_its_formula(world):
    blend, weighted, links, followed = world
    w, known = weighted.toarray().astype(float), blend.neighbourhood
    of_user, of_item = (w > 0).sum(axis=1).clip(1), (w > 0).sum(axis=0).clip(1)
    shared = (w / np.sqrt(of_item)) @ w.T * (1 - np.eye(USERS))
    nearest, cosines = dense(known.nearest, ITEMS), blend.directions @ blend.directions.T
    sums = {
        "peers": shared / of_user**0.7 @ w,
        "close_peers": shared**2 / of_user @ w,
        "friends": links @ w,
        "light_friends": links / np.sqrt(of_user) @ w,
        "followed": followed / np.sqrt(of_user) @ w,
        "knn": w @ nearest,
        "close_knn": (w > 0) @ nearest**2,
        "ease": (w @ dense(known.ease, ITEMS)).clip(0),
        "near_own_items": w @ (1 + (cosines - 1) / 8) ** 32,
    }
    users = np.arange(USERS)
    found = blend.of_known(users, best_of_model(blend.vectors, weighted, "cpu"))
    for user in users:
        own = slice(*found.starts[user : user + 2])
        items = found.items[own]
        assert sorted(items) == np.flatnonzero(w[user] == 0).tolist()
        expected = {
            name: np.log(x[user, items] / (x[user, items].mean() + 1e-20) + 0.3)
            for name, x in sums.items()
        }
        expected["model"] = blend.vectors.items[items] @ blend.vectors.users[user]
        expected["popularity"] = np.log1p((w > 0).sum(axis=0))[items]
        expected["nearest_own_item"] = cosines[items][:, w[user] > 0].max(axis=1, initial=0)
        for name, values in expected.items():
            computed = found.values[SIGNALS.index(name), own]
            assert computed == pytest.approx(values - values.mean(), abs=2e-3), name


def test_a_user_scores_alike_alone_and_in_a_batch(world):
    blend, weighted, *_ = world
    users, best = np.arange(USERS), best_of_model(blend.vectors, weighted, "cpu")
    together, alone = blend.of_known(users, best), blend.of_known(users[7:8], best.take(users[7:8]))
    assert np.array_equal(together.values[:, slice(*together.starts[7:9])], alone.values)


def test_item_knn_is_the_shrunk_cosine(world):
    w = world[1].toarray()
    sizes = (w > 0).sum(axis=0)
    cosines = w.T @ w / np.sqrt(np.outer(sizes, sizes + 5)) * (1 - np.eye(ITEMS))
    found = nearest_items(world[1], Knn(neighbours=ITEMS, activity_penalty=0))
    assert dense(found, ITEMS) == pytest.approx(cosines, abs=1e-5)


def test_ease_is_each_items_ridge_regression_on_the_others(world):
    w = world[1].toarray().astype(float)
    others = w[:, 1:]
    expected = np.linalg.solve(others.T @ others + 200 * np.eye(ITEMS - 1), others.T @ w[:, 0])
    assert dense(ease(world[1]), ITEMS)[1:, 0] == pytest.approx(expected, abs=1e-5)


def test_a_walk_follows_only_the_heaviest_of_100000_edges():
    weights = np.random.default_rng(0).permutation(100_000).astype(np.float32) + 1
    hub, each = Rows.heaviest_first(sparse([weights])), Rows.of(eye_array(100_000, format="csr"))
    nothing = Rows.of(sparse([[0]]))
    found = best_of_product(hub, each, np.ones(100_000), nothing, np.array([100_000]))
    assert sorted(found.columns) == sorted(np.argsort(-weights)[:MOST_WALKED])


def test_evidence_sums_repeats_and_ages_by_the_latest():
    events = pl.LazyFrame(
        {"user": [0, 0, 0, 1], "item": [0, 0, 1, 1], "time": [1.0, 9, 2, None], "amount": 1.0},
        schema_overrides={"user": pl.Int32, "item": pl.Int32},
    )
    evidence = Evidence.of(sparse([[1, 1], [0, 1]]), events)
    assert evidence.strengths.tolist() == [1.25, 0.75, 1]
    assert evidence.ages == pytest.approx([0, 1 / 3, 2 / 3])
    assert evidence.recent_counts(1 / 3) == pytest.approx([1, 0.75])
    assert not Evidence.of(evidence.pairs, events.with_columns(time=5.0)).is_dated


def test_more_scores_than_32_bits_can_count_are_refused():
    half = Rows(np.array([0, 2**30], np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))
    with pytest.raises(InputError, match="blend=false"):
        Rows.joined([half, half])
    with pytest.raises(InputError, match="2,147,483,648"):
        half.take(np.array([0, 0]))


def test_strengths_do_not_depend_on_the_order_in_which_threads_add_the_events():
    rng, count = np.random.default_rng(0), 200_000
    users, items = rng.integers(100, size=(2, count), dtype=np.int32)
    amounts = np.float32(0.1) * rng.integers(1, 4, count).astype(np.float32)
    events = pl.DataFrame({"user": users, "item": items, "time": 0.0, "amount": amounts})
    first, second = (
        Evidence.of(sparse(np.ones((100, 100))), rows.lazy()).strengths
        for rows in (events, events.reverse())
    )
    assert np.array_equal(first, second)


def test_ease_splits_its_weight_between_items_that_always_go_together_however_heavy():
    assert dense(ease(sparse(np.full((3000, 3), 2000))), 3)[1:, 0] == pytest.approx(0.5, abs=0.02)
