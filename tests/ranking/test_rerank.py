"""Properties of the re-ranker, on small synthetic data."""

import numpy as np
import pytest

from samples import settings_with, sparse
from stepout.data.network import adjacency, column_sizes, entry_rows, indicator, undirected, union
from stepout.graph.analysis import base_graph
from stepout.graph.reach import steady_state
from stepout.graph.uptake import Uptake
from stepout.metrics.cost import CostEstimator, poisson_regression
from stepout.metrics.evaluation import Evaluation
from stepout.metrics.registry import scorecard
from stepout.models.vectors import Vectors
from stepout.ranking.candidates import Candidates, with_extras
from stepout.ranking.cap import best_at_prices
from stepout.ranking.crossing import least_bonus, swap_costs
from stepout.ranking.curve import curve
from stepout.ranking.goals import GOALS, extras_for
from stepout.ranking.rerank import Reranker
from stepout.ranking.top_n import top_n

ALL = dict.fromkeys(GOALS.values(), 1.0)
SHAPE = 400, 300


@pytest.fixture(scope="module")
def world():
    rng = np.random.default_rng(0)
    users, items = (np.eye(4)[np.arange(k) % 4] * 1.5 + rng.normal(0, 0.5, (k, 4)) for k in SHAPE)
    taken = np.argsort(-(users @ items.T + rng.gumbel(size=SHAPE)))[:, :15]
    taken = rng.permuted(taken, axis=1)
    train = indicator(np.arange(400).repeat(12), taken[:, :12].ravel(), SHAPE)
    valid = indicator(np.arange(400).repeat(3), taken[:, 12:].ravel(), SHAPE)
    base = base_graph(undirected(np.arange(396), np.arange(4, 400), 400), train)
    return base, Vectors(users.astype(np.float32), items.astype(np.float32)), valid


def metrics(base, shown):
    return scorecard(Evaluation(base, shown))


def pool(world, excluded_pairs=None, users=None, depth=40, extras=9, excluded_items=None):
    base, vectors, valid = world
    excluded_pairs = union(base.train, valid) if excluded_pairs is None else excluded_pairs
    lists = top_n(vectors, excluded_pairs, depth, users, excluded_items)
    lists = with_extras(
        lists, vectors, excluded_pairs, extras_for(ALL, base, extras), excluded_items
    )
    return Candidates.of(lists, SHAPE, base.communities, users)


@pytest.mark.parametrize("keep", [0, 5, 10])
@pytest.mark.parametrize("extras", [0, 9])
def test_the_best_items_stay_and_the_cap_holds(world, keep, extras):
    reranker = Reranker(pool(world, extras=extras), world[0], ALL, 10, keep, None)
    assert (np.sort(reranker.start.picks) == reranker.plain).all()
    picks = reranker.rerank(3).picks
    assert (np.sort(picks)[:, :keep] == reranker.plain[:, :keep]).all()
    assert reranker.shown(picks).nnz == 4000
    assert column_sizes(reranker.shown(picks)).max() <= reranker.max_users


def test_a_cap_that_the_kept_items_would_break_still_holds(world):
    reranker = Reranker(pool(world, depth=150), world[0], ALL, 10, 5, 0.06)
    assert column_sizes(reranker.shown(reranker.plain[:, :5])).max() > 24
    shown = reranker.shown(reranker.rerank(1).picks)
    assert shown.nnz == 4000
    assert column_sizes(shown).max() <= 24


@pytest.mark.parametrize("name", GOALS)
def test_a_goal_alone_raises_its_metric(world, name):
    reranker = Reranker(pool(world), world[0], {GOALS[name]: 1.0}, 10, 5, None)
    before, after = (metrics(world[0], reranker.shown(reranker.rerank(mu).picks)) for mu in (0, 1))
    assert after[name] > 1.01 * before[name]


def test_all_the_goals_rise_together_with_full_and_ordered_lists(world):
    reranker = Reranker(pool(world), world[0], ALL, 10, 5, None)
    before, after = (metrics(world[0], reranker.shown(reranker.rerank(mu).picks)) for mu in (0, 1))
    assert all(after[name] > before[name] for name in GOALS)
    lists = reranker.candidates.lists(reranker.rerank(1).picks)
    assert (np.diff(lists.scores.reshape(400, 10)) <= 0).all()


def test_every_goal_has_a_weight_and_a_single_goal_has_no_other():
    assert list(settings_with().rerank.weights) == list(GOALS)
    single = {"lambda1": "lambda1", "reach": "reach", "bridge": "cross_community"}
    for name, goal in single.items():
        settings = settings_with(f"rerank={name}")
        assert (settings.rerank.weights, settings.plotted_metric) == ({goal: 1}, goal)


@pytest.mark.parametrize("name", ["lambda1", "reach"])
def test_gains_are_proportional_to_finite_differences(world, name):
    base, found, step = world[0], pool(world), 1e-4
    shown = found.lists(found.first(5)).matrix(SHAPE)
    some = found.subset(np.arange(20, found.pairs.nnz, 2500))

    def metric(extra):
        graph = base.expanded(shown) + adjacency(0 * base.links, sparse(extra))
        value = np.linalg.eigvalsh(graph.toarray())[-1]
        if name == "lambda1":
            return value
        return steady_state(graph, base.tau, value, 1e-13)[:400].mean()

    slopes, unchanged = [], metric(np.zeros(SHAPE))
    for user, item in zip(entry_rows(some.pairs), some.pairs.indices, strict=True):
        edge = np.zeros(SHAPE)
        edge[user, item] = step
        slopes.append((metric(edge) - unchanged) / step)
    gains = GOALS[name].gain(GOALS[name].terms(Uptake(base, shown)), some)
    assert len(slopes) > 5
    np.testing.assert_allclose(gains / gains.sum(), slopes / np.sum(slopes), rtol=0.1)


def test_the_rule_gives_one_user_the_list_that_they_got_with_all(world):
    reranker = Reranker(pool(world), world[0], ALL, 10, 5, 1.0)
    point = reranker.rerank(1)
    rule, lists = point.rule, reranker.candidates.lists(point.picks)
    for user in (0, 7, 399):
        own = pool(world, users=np.array([user]))
        assert (own.lists(rule.picks(own, 10, 5)).items == lists.items[lists.users == user]).all()


def test_extras_are_distinct_and_never_excluded(world):
    excluded_items = extras_for([GOALS["lambda1"]], world[0], 3)[0].items
    found = pool(world, excluded_items=excluded_items)
    lists = found.lists(found.first(100))
    assert len(lists.items) == lists.matrix(SHAPE).nnz > 400 * 40
    assert not lists.among(world[0].train).any()
    assert not np.isin(lists.items, excluded_items).any()
    assert (np.diff(found.ranks)[np.diff(lists.users) == 0] >= 0).all()


def test_the_least_bonus_gives_just_the_wanted_crossing(world):
    found, prices = pool(world), np.zeros(300, np.float32)
    worth = np.random.default_rng(1).random(found.pairs.nnz, np.float32)
    bonus = least_bonus(swap_costs(found, worth, prices, 5), 1000)
    picks = best_at_prices(found.pairs, worth + np.float32(bonus) * found.crossing, prices, 5)
    assert 1000 <= found.crossing[picks.positions].sum() <= 1003


def test_a_point_uses_the_budget(world):
    base, _, valid = world
    reranker = Reranker(pool(world), base, ALL, 10, 5, None)
    points = curve(reranker, CostEstimator(reranker, pool(world, base.train), valid), 8, 0.05, 0.2)
    assert len(points) == 8
    assert any(0.04 < point.cost.share <= 0.05 for point in points)


@pytest.mark.parametrize("users", [0, 3])
@pytest.mark.parametrize("depth", [4, 40])
def test_too_little_validation_cannot_tell(world, users, depth):
    base, _, valid = world
    reranker = Reranker(pool(world, depth=depth, extras=0), base, ALL, 10, 5, None)
    estimate = CostEstimator(reranker, pool(world, base.train, np.arange(users)), valid)
    points = curve(reranker, estimate, 8, 0.05, 0.2)
    assert len(points) == 8
    assert all(np.isinf(cost.error) and np.isfinite(cost.share) for _, cost in points)


def test_poisson_regression_finds_planted_coefficients():
    rng = np.random.default_rng(0)
    features = np.column_stack([np.ones(20_000), rng.normal(size=20_000)])
    counts = rng.poisson(2 * np.exp(features @ [-1, 0.5]))
    found = poisson_regression(features, counts, np.full(20_000, 2.0))
    assert found.coefficients == pytest.approx([-1, 0.5], abs=0.03)


def test_the_other_goals_cannot_lower_the_coverage(world):
    reranker = Reranker(
        pool(world), world[0], {GOALS["reach"]: 1.0, GOALS["coverage"]: 1e-6}, 10, 5, None
    )
    before, after = (column_sizes(reranker.shown(reranker.rerank(mu).picks)) > 0 for mu in (0, 10))
    assert after[before].all()
