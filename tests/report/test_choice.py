import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samples import settings_with
from stepout.report.choice import choose
from stepout.report.front import undominated
from stepout.report.warnings import over_budget, warnings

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
        cost=pl.lit(None, pl.Float64),
        cost_error=pl.lit(None, pl.Float64),
        reach=-pl.col("lambda1"),
    )
    return groups, valid


def chosen(data, *overrides, by="lambda1", cap=None):
    return choose(*data, {}, settings_with(*overrides).choose, {by: 1}, cap).point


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


GOALS = {"lambda1": 1, "cross_community": 1}
COSTS = [None, 0.01, 0.03, 0.045, 0.08, 0.2]


def reranked(**columns):
    """A re-ranked curve, whose measured NDCG says nothing of its estimated cost."""
    groups, valid = curve(np.ones(6))
    usual = {
        "objective": ["plain"] * 6,
        "rerank": [None] + ["balanced"] * 5,
        "max_exposure": [0.1] * 6,
        "cross_community": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
        "cost": COSTS,
        "cost_error": [None] + [0.01] * 5,
    }
    series = (pl.Series(name, values, strict=False) for name, values in (usual | columns).items())
    return groups.with_columns(*series, alpha=pl.lit(None, pl.Float64)), valid


def balanced(data, *overrides, smaller=(0.1,) * 6, goals=GOALS, cap=0.1):
    """`smaller` is the crossing of the second of two communities."""
    crossing = dict.fromkeys(data[1], np.array([0.5, 0.1]))
    crossing |= {name: np.array([0.5, share]) for name, share in zip(NAMES, smaller, strict=True)}
    return choose(*data, crossing, settings_with(*overrides).choose, goals, cap)


def test_the_furthest_point_within_the_estimated_budget_is_chosen():
    assert balanced(reranked()).point == "c"
    assert balanced(reranked(), "choose.keep_ndcg=0.9").point == "d"
    assert balanced(reranked(cost_error=[None] + [np.inf] * 5), "choose.keep_ndcg=0").point == "e"


def test_no_goal_and_no_large_community_may_fall():
    falls = reranked(cross_community=[0.1, 0.2, 0.3, 0.09, 0.5, 0.6])
    assert balanced(falls).point == "b"
    assert balanced(falls, goals={"lambda1": 1}).point == "c"
    assert balanced(reranked(), smaller=[0.1, 0.1, 0.09, 0.09, 0.2, 0.2]).point == "a"


def test_the_weights_decide_between_points_that_serve_different_goals():
    data = reranked(cross_community=[0.1, 0.6, 0.2, 0.2, 0.2, 0.2])
    assert balanced(data, goals={"lambda1": 1, "cross_community": 3}).point == "a"
    assert balanced(data, goals={"lambda1": 3, "cross_community": 1}).point == "c"


def test_a_goal_may_be_negative():
    assert balanced(reranked(mine=[-5.0, -5, -5, -5, -5, -5]), goals={"mine": 1}).point == "plain"
    assert balanced(reranked(mine=[-5.0, -4, -3, -6, -1, -1]), goals={"mine": 1}).point == "b"


def test_under_a_tight_cap_the_budget_counts_from_the_capped_plain_lists():
    data = reranked(max_exposure=[0.3] + [0.1] * 5, cost=[None, 0.1, 0.12, 0.14, 0.16, 0.3])
    assert balanced(data).point == "c"
    assert balanced(data, "choose.keep_ndcg=1").point == "a"


@pytest.mark.parametrize(("accuracy", "expected"), [(0.5, "c"), (0.97, "far"), (1.2, "far")])
def test_another_models_sweep_competes_if_it_is_accurate_enough(accuracy, expected):
    groups, valid = reranked()
    sweep = groups[[0, 0]].with_columns(
        group=pl.Series(["other", "far"]),
        model=pl.lit("other"),
        alpha=pl.Series([None, 3.0]),
        lambda1=pl.Series([90.0, 200]),
        cross_community=pl.Series([0.1, 0.9]),
    )
    valid |= dict.fromkeys(sweep["group"], accuracy * valid["plain"])
    assert balanced((pl.concat([sweep, groups]), valid)).point == expected


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"lambda1": [100.0] * 6, "cross_community": [0.1] * 6}, "noticeably more"),
        ({"cross_community": [0.1] + [0.05] * 5}, "does less for another"),
        ({"coverage": [0.5] + [0.3] * 5}, "under 80% as many different items"),
        ({"cost_error": [None] + [np.inf] * 5}, "too little validation data"),
        ({"cost": [None] + [0.1] * 5}, "known to keep 95%"),
    ],
)
def test_the_reason_says_why_the_plain_lists_stay(columns, reason):
    choice = balanced(reranked(**columns))
    assert choice.point == "plain"
    assert reason in choice.reason


def test_only_a_point_beyond_the_budget_is_warned_of():
    assert over_budget(None, 0.95) == over_budget({"share": 0.047}, 0.95) == []
    assert "cost 8.0%" in over_budget({"share": 0.08}, 0.95)[0]


def test_warnings_name_a_model_at_popularity_and_an_alpha_without_room():
    groups, valid = curve(FALLING)
    assert warnings(groups, valid | {"popular": valid["plain"] / 2}, ["lambda1"]) == []
    groups, valid = curve(FALLING, lambda1=100 + np.arange(6) / 10)
    weak, stuck = warnings(groups, valid | {"popular": valid["plain"]}, ["lambda1"])
    assert "no better than popularity" in weak
    assert "no room to move λ₁" in stuck


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_the_front_is_what_nothing_beats(points):
    expected = [not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points) for p in points]
    assert undominated(np.array(points)).tolist() == expected
