"""Setting up the re-ranker as the settings ask."""

from collections.abc import Mapping

from stepout.arrays import Ints, Sparse
from stepout.errors import SettingsError
from stepout.graph.base import BaseGraph
from stepout.graph.uptake import Uptake
from stepout.kernels.paging import StoredRule
from stepout.machine import device
from stepout.ranking.candidates import Candidates, Extras, with_extras
from stepout.ranking.goals import GOALS, HUBS_PER_OUTSIDE_ITEM, Goal, extras_for
from stepout.ranking.lists import Lists
from stepout.ranking.rerank import Reranked, Reranker
from stepout.ranking.scores import Scores, ranked
from stepout.ranking.stored_rule import stored_rule
from stepout.settings import extensions
from stepout.settings.points import short_name
from stepout.settings.schema import Settings

_MOST_CANDIDATES = 100_000_000


def weighted_goals(settings: Settings) -> dict[Goal, float]:
    """Return the goals that are pursued, with their weights."""
    goals = GOALS | _own_goal(settings)
    return {goals[name]: weight for name, weight in settings.rerank.weights.items()}


def with_goal_metrics(
    metrics: Mapping[str, float | None], settings: Settings, base: BaseGraph, shown: Sparse
) -> dict[str, float | None]:
    """Add to the metrics of some lists that of each goal which they lack."""
    own, uptake = _own_goal(settings), Uptake(base, shown)
    if own.keys() & metrics.keys():
        raise SettingsError(f"Your goal {settings.rerank.name} has a metric's name. Rename it.")
    lacking = {name: goal for name, goal in (GOALS | own).items() if name not in metrics}
    return {**metrics, **{name: float(goal.value(uptake)) for name, goal in lacking.items()}}


def _own_goal(settings: Settings) -> dict[str, Goal]:
    name = settings.rerank.name
    return {short_name(name): extensions.load(name)()} if extensions.is_import_path(name) else {}


def candidates(
    settings: Settings,
    scores: Scores,
    base: BaseGraph,
    excluded_pairs: Sparse,
    users: Ints | None = None,
    excluded_items: Ints | None = None,
) -> Candidates:
    """Return each user's best items, and those that the goals offer.

    With very many users, each gets fewer. Nobody gets the `excluded_items`.
    """
    count, offers = _extent(settings, base)
    lists = ranked(scores, excluded_pairs, count, users, excluded_items, device(settings.device))
    if not isinstance(scores, Lists):
        lists = with_extras(lists, scores, excluded_pairs, offers, excluded_items)
    return Candidates.of(lists, excluded_pairs.shape, base.communities, users)


def _extent(settings: Settings, base: BaseGraph) -> tuple[int, list[Extras]]:
    """Return how many of their best items each user gets as candidates, and the goals' offers."""
    wanted = settings.rerank
    per_user = wanted.candidates + wanted.hubs + wanted.hubs // HUBS_PER_OUTSIDE_ITEM
    share = min(1, _MOST_CANDIDATES / (base.train.shape[0] * per_user))
    count = max(int(share * wanted.candidates), 2 * settings.evaluation.n)
    return count, extras_for(weighted_goals(settings), base, int(share * wanted.hubs))


def to_store(settings: Settings, scores: Scores, ranker: Reranker, point: Reranked) -> StoredRule:
    """Return a point's rule, with the way in which `candidates` found what it picked from."""
    count, offers = _extent(settings, ranker.base)
    return stored_rule(ranker, point, count, [] if isinstance(scores, Lists) else offers)


def reranker(settings: Settings, pool: Candidates, base: BaseGraph, cap: float | None) -> Reranker:
    n, keep = settings.evaluation.n, settings.rerank.keep
    return Reranker(pool, base, weighted_goals(settings), n, n // 2 if keep is None else keep, cap)
