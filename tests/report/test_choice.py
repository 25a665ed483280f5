import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from samples import settings_with
from stepout.report.choice import choose
from stepout.report.front import undominated
from stepout.report.warnings import warnings

NAMES = ["plain", "a", "b", "c", "d", "e"]
LAMBDA1 = np.array([100.0, 110, 120, 130, 140, 150])


def curve(accuracy, users=20_000, noise=0.05, seed=0, lambda1=LAMBDA1, coverage=0.5):
    rng = np.random.default_rng(seed)
    taste = rng.uniform(0.5, 1.5, users)
    valid = {
        n: a * taste + rng.normal(0, noise, users) for n, a in zip(NAMES, accuracy, strict=True)
    }
    groups = pl.DataFrame({"group": NAMES, "lambda1": lambda1}).with_columns(
        model=pl.lit("m"),
        rerank=pl.lit(None, pl.String),
        max_exposure=pl.col("lambda1") / 1000,
        objective=pl.Series(["plain"] + ["dissemination"] * 5),
        alpha=pl.Series([None, -2, -1, 0, 1, 2]),
        coverage=coverage,
        reach=-pl.col("lambda1"),
    )
    return groups, valid


def chosen(data, *overrides, by="lambda1", cap=None):
    return choose(*data, settings_with(*overrides).choose, by, cap).point


FALLING = 1 - 0.02 * np.arange(6)


def test_the_highest_lambda1_within_the_tolerances_is_chosen():
    assert chosen(curve(FALLING)) == "b"
    assert chosen(curve(FALLING), "choose.keep_ndcg=0.91") == "d"
    assert chosen(curve(FALLING), "choose.keep_ndcg=1") == "plain"
    assert chosen(curve(FALLING, coverage=pl.Series([0.5, 0.45, 0.3, 0.3, 0.3, 0.3]))) == "a"
    assert chosen(curve(FALLING), "choose.point=e", cap=0.11) == "e"
    assert chosen(curve(FALLING), cap=0.11) == "a"
    assert chosen(curve(FALLING), by="reach") == "plain"


def test_a_bend_in_the_curve_is_followed():
    assert chosen(curve([1, 1, 1, 0.99, 0.9, 0.7])) == "c"


def test_the_choice_is_steady_where_single_points_are_noisy():
    samples = [curve(FALLING, users=2400, noise=0.7, seed=seed) for seed in range(30)]
    naive = [
        max(
            k
            for k, name in enumerate(NAMES)
            if v[name].mean() >= 0.95 * max(map(np.mean, v.values()))
        )
        for _, v in samples
    ]
    ours = [NAMES.index(chosen(sample)) for sample in samples]
    assert np.std(ours) < 0.7 * np.std(naive)


def test_the_most_accurate_point_stays_when_the_data_cannot_tell_or_nothing_is_gained():
    unsure = [chosen(curve(FALLING, users=30, noise=3, seed=seed)) for seed in range(20)]
    assert unsure.count("plain") >= 14
    assert chosen(curve(np.ones(6), lambda1=100 + np.arange(6) / 10)) == "plain"


def test_warnings_name_a_model_at_popularity_and_an_alpha_without_room():
    groups, valid = curve(FALLING)
    assert warnings(groups, valid | {"popular": valid["plain"] / 2}, "lambda1") == []
    groups, valid = curve(FALLING, lambda1=100 + np.arange(6) / 10)
    weak, stuck = warnings(groups, valid | {"popular": valid["plain"]}, "lambda1")
    assert "no better than popularity" in weak
    assert "no room to move λ₁" in stuck


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_the_front_is_what_nothing_beats(points):
    expected = [not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points) for p in points]
    assert undominated(np.array(points)).tolist() == expected
