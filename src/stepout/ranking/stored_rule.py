"""Turning what a re-ranker has learned into the plain arrays that answer requests."""

from collections.abc import Sequence

import numpy as np

from stepout.arrays import Floats
from stepout.data.known import Known, padded
from stepout.data.network import column_sizes
from stepout.kernels.paging import StoredRule
from stepout.ranking.candidates import Candidates, Extras
from stepout.ranking.goals import CrossCommunity, Goal
from stepout.ranking.rerank import Reranked, Reranker
from stepout.ranking.rule import side_by_side


def plain_rule(shape: tuple[int, int], n: int) -> StoredRule:
    """Return the rule that leaves every list as the scores have it."""
    users, items = shape
    return StoredRule(
        page=n,
        keep=n,
        candidates=n,
        user_terms=np.zeros((users, 0), np.float32),
        item_terms=np.zeros((items, 0), np.float32),
        user_communities=np.full(users, -1, np.int32),
        item_communities=np.full(items, -1, np.int32),
        bonuses=np.zeros(users, np.float32),
        anchors=np.full(items, -1, np.int32),
        prices=np.zeros(items, np.float32),
        keep_prices=np.zeros(items, np.float32),
        full=np.zeros(items, bool),
        offered=np.zeros((users, 0), bool),
        offer_starts=np.zeros(1, np.int32),
        offer_items=np.zeros(0, np.int32),
        offer_counts=np.zeros(0, np.int32),
    )


def stored_rule(
    reranker: Reranker, point: Reranked, best: int, offers: Sequence[Extras]
) -> StoredRule:
    """Each user's candidates were their `best` items, and those of the offers."""
    users, items = shape = reranker.candidates.pairs.shape
    rule = point.rule
    products, bonuses = {}, rule.bonuses.copy()
    for goal, weight in rule.weights.items():
        if type(goal).gain is CrossCommunity.gain:
            bonuses += weight
        else:
            products[goal] = _as_dot_product(goal, rule.terms[goal], reranker.candidates)
    communities = reranker.candidates.communities
    no_terms = np.zeros((users + items, 0), np.float32)
    terms = side_by_side(products, rule.weights, items) if products else no_terms
    offered, offer_items = np.zeros((users, len(offers)), bool), [np.zeros(0, int)]
    for column, offer in zip(offered.T, offers, strict=True):
        column[offer.users] = True
        offer_items.append(np.unique(offer.items))
    return plain_rule(shape, reranker.n)._replace(
        keep=reranker.keep,
        candidates=best,
        user_terms=terms[:users],
        item_terms=terms[users:],
        user_communities=communities[:users].astype(np.int32),
        item_communities=communities[users:].astype(np.int32),
        bonuses=bonuses,
        anchors=rule.anchors,
        prices=rule.prices,
        keep_prices=rule.keep_prices,
        full=column_sizes(reranker.shown(point.picks)) >= reranker.max_users,
        offered=offered,
        offer_starts=np.cumsum([len(part) for part in offer_items], dtype=np.int32),
        offer_items=np.concatenate(offer_items).astype(np.int32),
        offer_counts=np.array([offer.best for offer in offers], np.int32),
    )


def _as_dot_product(goal: Goal, terms: Floats, candidates: Candidates) -> Floats:
    """Return terms whose dot product is the gain.

    A run serves without its goals' code. So where a goal computes the gain in a way of its own,
    each item keeps its mean gain over the candidates.
    """
    if goal.gains_by_dot_product:
        return terms
    (users, items), listed = candidates.pairs.shape, candidates.pairs.indices
    sums = np.bincount(listed, goal.gain(terms, candidates), items)
    means = sums / np.maximum(np.bincount(listed, minlength=items), 1)
    return np.concatenate([np.ones(users), means])[:, None]


def for_everyone(rule: StoredRule, known: Known) -> StoredRule:
    """Extend a rule of the known users and items to all. The others gain and cost nothing."""
    users, items = (np.flatnonzero(side).astype(np.int32) for side in (known.users, known.items))
    return rule._replace(
        user_terms=padded(rule.user_terms, known.users),
        item_terms=padded(rule.item_terms, known.items),
        user_communities=padded(rule.user_communities, known.users, -1),
        item_communities=padded(rule.item_communities, known.items, -1),
        bonuses=padded(rule.bonuses, known.users),
        anchors=padded(np.where(rule.anchors >= 0, users[rule.anchors], -1), known.items, -1),
        prices=padded(rule.prices, known.items),
        keep_prices=padded(rule.keep_prices, known.items),
        full=padded(rule.full, known.items),
        offered=padded(rule.offered, known.users),
        offer_items=items[rule.offer_items],
    )
