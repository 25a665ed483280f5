"""Fitting the blend's weights on validation, with as much freedom as unseen users reward."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from stepout.arrays import Floats, Ints
from stepout.blending.blend import MODEL_ALONE, TERMS, Signals
from stepout.blending.softmax import Choices, Softmax

FOLDS = 4
_LEAST_HITS = 40
# Every hit is kept, and the misses are drawn down to about so many.
_MOST_MISSES = 400_000
_RIDGE_OF_MODEL = 1e-2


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


def fit_weights(found: Signals, targets: Floats, folds: Ints, rng: np.random.Generator) -> Fitted:
    """Fit a softmax over each user's candidates, at the freedom that best predicts other folds.

    `targets` has the worth of each candidate that is a hit, and 0 for the others. Every user must
    have a hit, and has the number of their fold.
    """
    if np.count_nonzero(targets) < _LEAST_HITS:
        return UNFITTED
    rate = min(1, _MOST_MISSES / len(targets))
    drawn = np.flatnonzero((targets > 0) | (rng.random(len(targets), np.float32) < rate))
    sizes = found.sizes - found.sizes.mean(axis=1, keepdims=True)
    values = found.values.take(drawn, axis=1)
    sample = Signals(np.searchsorted(drawn, found.starts), found.items[drawn], values, sizes)
    features = np.empty((len(TERMS), *values.shape), np.float32)
    for term, out in zip(sample.terms(), features, strict=True):
        np.multiply(term, values, out=out)
    features = features.reshape(-1, len(drawn))
    scales = np.array([feature.std() for feature in features])
    scales[scales < 1e-6] = np.inf
    features /= scales[:, None]
    # A drawn miss stands for those that were not drawn.
    offsets = np.where(targets[drawn] > 0, 0, -np.log(rate)).astype(np.float32)
    targets = (targets[drawn] / targets[targets > 0].mean()).astype(np.float32)

    def as_terms(weights: Floats) -> Floats:
        """Undo the scaling of the features, and the centring of the sizes."""
        full = (np.pad(weights, (0, len(scales) - len(weights))) / scales).reshape(len(TERMS), -1)
        full[0] -= found.sizes.mean(axis=1) @ full[1:3]
        return np.asarray(full, np.float32)

    best, least = UNFITTED, np.inf
    with threadpool_limits(1, "blas"):
        softmax = Softmax(Choices(features, offsets, targets, sample.starts, folds), FOLDS)
        for freedom in (None, *_FREEDOMS):
            others = [freedom.ridge] * (freedom.terms * len(values) - 1) if freedom else []
            softmax.fit(ridge=np.array([_RIDGE_OF_MODEL, *others]))
            if softmax.held_out_loss < least:
                least = softmax.held_out_loss
                if freedom:
                    *without_fold, weights = map(as_terms, softmax.weights)
                    best = Fitted(weights, without_fold, freedom)
    return best
