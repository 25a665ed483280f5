"""Estimating, on validation, the share of NDCG that re-ranking gives up.

The loss that is measured on validation is noisy, for few validation items are in anyone's list, and
the users who have any may be unlike the rest. Several times as many are among the candidates. A
regression on those tells what each kind of candidate is worth, and so what everyone's lists lose.
The measured loss then corrects the regression, as far as it is precise enough to.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import entry_rows, row_sizes
from stepout.metrics.uncertainty import standard_error
from stepout.ranking.candidates import Candidates
from stepout.ranking.curve import Cost
from stepout.ranking.rerank import Reranked, Reranker
from stepout.ranking.rule import Rule
from stepout.seeds import stream

_LEAST_HITS = 50
_MISSES = 100_000
# Beside its sampling error, the regression's estimate is off by about this share of itself.
_MISFIT = 0.2


class Regression(NamedTuple):
    coefficients: Floats
    covariance: Floats


class Expected(NamedTuple):
    dcg: float
    """The regression expects this DCG of some lists, up to a factor."""
    slope: Floats
    """This is the derivative of its log by the coefficients."""


@dataclass(frozen=True)
class CostEstimator:
    reranker: Reranker
    candidates: Candidates
    """These belong to the users with validation items, which may be among them."""
    valid: Sparse

    def __call__(self, point: Reranked) -> Cost:
        reranker, plain = self.reranker, self._plain
        expected = self._expected(reranker.candidates, point.picks)
        share = 1 - expected.dcg / plain.dcg
        if not self._can_tell:
            return Cost(share, np.inf)
        slope = (1 - share) * (expected.slope - plain.slope)
        doubt = (_MISFIT * share) ** 2 + slope @ self._regression.covariance @ slope
        surprise, error = self._surprise(point.rule)
        trust = doubt / (doubt + error**2)
        return Cost(float(share + trust * surprise), float(np.sqrt(trust) * error))

    def _surprise(self, rule: Rule) -> tuple[float, float]:
        """Return how much more the validation lists lose than expected, and its standard error."""
        candidates, n = self.candidates, self.reranker.n
        lists = candidates.first(n), rule.picks(candidates, n, self.reranker.keep)
        plain, reranked = (self._ndcg(picks) for picks in lists)
        before, after = (self._expected(candidates, picks).dcg for picks in lists)
        losses = (plain - reranked) / plain.mean()
        # Lists that happen to swap no hit show no spread, so one hit's worth is the least error.
        error = max(standard_error(losses), 1 / int(np.count_nonzero(plain)))
        return float(losses.mean() - (1 - after / before)), error

    @cached_property
    def _can_tell(self) -> bool:
        plain = self._ndcg(self.candidates.first(self.reranker.n))
        return bool(np.count_nonzero(self._hits) >= _LEAST_HITS and plain.any())

    @cached_property
    def _plain(self) -> Expected:
        return self._expected(self.reranker.candidates, self.reranker.plain)

    @cached_property
    def _hits(self) -> Floats:
        """Return for each candidate 1 over its user's ideal DCG if it is a hit, and otherwise 0."""
        pairs, own = self.candidates.pairs, self.valid[self.candidates.users]
        if pairs.nnz == 0:
            return np.zeros(0)
        n, rows = self.reranker.n, entry_rows(pairs)
        ideal = _discounts(np.arange(1, n + 1)).cumsum()[row_sizes(own).clip(1, n) - 1]
        return np.asarray(own[rows, pairs.indices] / ideal.astype(np.float32)[rows])

    def _ndcg(self, picks: Ints) -> Floats:
        lists = self.candidates.lists(picks)
        gains = self._hits[np.sort(picks[picks >= 0])] * _discounts(lists.ranks)
        return np.asarray(np.bincount(np.nonzero(picks >= 0)[0], gains, len(picks)), float)

    def _expected(self, candidates: Candidates, picks: Ints) -> Expected:
        picked = candidates.subset(np.sort(picks[picks >= 0]))
        features = self._features(picked)
        worth = picked.relevance * np.exp(features @ self._regression.coefficients)
        worth *= _discounts(candidates.lists(picks).ranks)
        return Expected(float(worth.sum()), worth @ features / worth.sum())

    @cached_property
    def _regression(self) -> Regression:
        """Fit by what factor each kind of candidate is hit more often than its relevance says."""
        if not self._can_tell:
            width = self._features(self.candidates.subset(np.arange(0))).shape[1]
            return Regression(np.zeros(width), np.eye(width))
        is_hit = self._hits > 0
        rate = min(1, _MISSES / len(is_hit))
        drawn = np.flatnonzero(is_hit | (stream(0, "cost").random(len(is_hit), np.float32) < rate))
        sample, weights = self.candidates.subset(drawn), np.where(is_hit[drawn], 1, 1 / rate)
        # In units of a mean hit, the targets vary about as a Poisson count does.
        targets = self._hits[drawn] / self._hits[is_hit].mean()
        return poisson_regression(self._features(sample), targets, weights * sample.relevance)

    def _features(self, candidates: Candidates) -> Floats:
        """Describe each candidate by all that the re-ranker picks it for: rank and gains."""
        reranker = self.reranker
        depth = np.log(candidates.ranks / reranker.n)
        gains = (
            np.sqrt(reranker.scales[goal] * goal.gain(terms, candidates).clip(0))
            for goal, terms in reranker.start_terms.items()
        )
        return np.column_stack([np.ones_like(depth), depth, depth**2, *gains])


def poisson_regression(features: Floats, targets: Floats, exposures: Floats) -> Regression:
    """Find the b for which exposures·exp(features·b) best predicts the targets.

    Column 0 is of ones. The other coefficients have a standard normal prior.
    """
    prior = np.diag(np.arange(features.shape[1]) > 0).astype(float)

    def loss(b: Floats) -> tuple[float, Floats]:
        logs = features @ b
        means = exposures * np.exp(logs)
        value = means.sum() - targets @ logs + b @ prior @ b / 2
        return value, (means - targets) @ features + prior @ b

    def curvature(b: Floats) -> Floats:
        return np.asarray((features.T * (exposures * np.exp(features @ b))) @ features + prior)

    first = np.zeros(len(prior))
    first[0] = np.log(targets.sum() / exposures.sum())
    best = minimize(loss, first, jac=True, hess=curvature, method="trust-exact").x
    return Regression(best, np.linalg.inv(curvature(best)))


def _discounts(ranks: Ints) -> Floats:
    return np.asarray(1 / np.log2(ranks + 1))
