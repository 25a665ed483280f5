"""Fitting the blend's weights on validation, with as much freedom as unseen users reward."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from stepout.arrays import Bools, Floats, Ints
from stepout.blending.blend import MODEL_ALONE, TERMS, Signals

FOLDS = 4
_LEAST_HITS = 40
# Every hit is kept, and the misses are drawn down to about so many.
_MOST_MISSES = 400_000
_MOST_STEPS, _TOLERANCE = 30, 0.5


class Freedom(NamedTuple):
    """This says how far a blend may depart from its model."""

    terms: int
    """Each signal's weight has so many of TERMS."""
    ridge: float
    """This holds every weight but the model's towards 0, in units of its term's deviation."""


_FREEDOMS = [Freedom(1, ridge) for ridge in (3000, 500, 80)]
_FREEDOMS += [Freedom(terms, ridge) for terms in (3, len(TERMS)) for ridge in (500, 80)]


class Fitted(NamedTuple):
    weights: Floats
    """These are fitted on all the users, and are TERMS × SIGNALS."""
    without_fold: list[Floats]
    """These are fitted on all but the users of each fold."""
    freedom: Freedom | None
    """This is None if the model is left alone."""


UNFITTED = Fitted(MODEL_ALONE, [MODEL_ALONE] * FOLDS, None)


@dataclass(frozen=True)
class _Softmax:
    """This models the chance that each of a user's candidates is the one that they took."""

    features: Floats
    """This is candidates × weights."""
    offsets: Floats
    """Each candidate's logit also has the log of the number of candidates that it stands for."""
    starts: Ints
    targets: Floats

    @cached_property
    def totals(self) -> Floats:
        """Return the sum of each user's targets."""
        return np.add.reduceat(self.targets, self.starts[:-1])

    def each(self, of_users: Floats | Bools) -> Floats:
        """Repeat each user's value for each of their candidates."""
        return of_users.astype(np.float32).repeat(np.diff(self.starts))

    def log_chances(self, weights: Floats) -> Floats:
        logits = self.features @ weights.astype(np.float32) + self.offsets
        logits -= self.each(np.maximum.reduceat(logits, self.starts[:-1]))
        return logits - self.each(np.log(np.add.reduceat(np.exp(logits), self.starts[:-1])))

    def loss(self, log_chances: Floats, users: Bools) -> float:
        return -float((self.each(users) * self.targets * log_chances).sum(dtype=float))

    def fit(self, weights: Floats, ridge: Floats, users: Bools) -> tuple[Floats, Floats]:
        """Minimise these users' loss by Newton's method. Returns the weights and log chances."""
        logs, totals, count = self.log_chances(weights), self.totals * users, len(self.targets)
        for _ in range(_MOST_STEPS):
            chances = np.exp(logs)
            expected = chances * self.each(totals)
            slope = (expected - self.each(users) * self.targets) @ self.features + ridge * weights
            means = csr_array((chances, np.arange(count), self.starts)) @ self.features
            scaled = self.features * np.sqrt(expected)[:, None]
            curvature = scaled.T @ scaled - (means.T * totals) @ means + np.diag(ridge)
            step = np.linalg.solve(curvature, slope)
            before = self.loss(logs, users) + ridge @ weights**2 / 2
            for size in 0.5 ** np.arange(12):
                tried = weights - size * step
                logs = self.log_chances(tried)
                if self.loss(logs, users) + ridge @ tried**2 / 2 <= before:
                    break
            weights = tried
            if step @ slope < _TOLERANCE:
                break
        return weights, logs


def fit_weights(found: Signals, targets: Floats, folds: Ints, rng: np.random.Generator) -> Fitted:
    """Fit a softmax over each user's candidates, at the freedom that best predicts other folds.

    `targets` has the worth of each candidate that is a hit, and 0 for the others. Every user must
    have a hit, and has the number of their fold.
    """
    if np.count_nonzero(targets) < _LEAST_HITS:
        return UNFITTED
    # A drawn miss stands for those that were not drawn.
    rate = min(1, _MOST_MISSES / len(targets))
    drawn = np.flatnonzero((targets > 0) | (rng.random(len(targets), np.float32) < rate))
    sizes, values = found.sizes - found.sizes.mean(axis=1, keepdims=True), found.values[:, drawn]
    sample = Signals(np.searchsorted(drawn, found.starts), found.items[drawn], values, sizes)
    features = np.concatenate([term * values for term in sample.terms()])
    scales = features.std(axis=1)
    scales[scales < 1e-6] = np.inf
    features /= scales[:, None]
    offsets = np.where(targets[drawn] > 0, 0, -np.log(rate)).astype(np.float32)
    targets = (targets[drawn] / targets[targets > 0].mean()).astype(np.float32)

    def as_terms(weights: Floats) -> Floats:
        """Undo the scaling of the features, and the centring of the sizes."""
        full = (np.pad(weights, (0, len(scales) - len(weights))) / scales).reshape(len(TERMS), -1)
        full[0] -= found.sizes.mean(axis=1) @ full[1:3]
        return np.asarray(full, np.float32)

    weights: Floats = np.zeros(1)
    best, least = UNFITTED, np.inf
    everyone = np.ones(len(folds), bool)
    with threadpool_limits(1, "blas"):
        for freedom in (None, *_FREEDOMS):
            width = freedom.terms * len(values) if freedom else 1
            model = _Softmax(features[:width].T, offsets, sample.starts, targets)
            ridge = np.r_[1e-2, np.full(width - 1, freedom.ridge if freedom else 0)]
            weights, _ = model.fit(np.pad(weights, (0, width - len(weights))), ridge, everyone)
            apart = [model.fit(weights, ridge, folds != fold) for fold in range(FOLDS)]
            loss = sum(model.loss(logs, folds == fold) for fold, (_, logs) in enumerate(apart))
            if loss < least:
                least = loss
                if freedom:
                    best = Fitted(as_terms(weights), [as_terms(w) for w, _ in apart], freedom)
    return best
