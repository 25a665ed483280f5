import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from stepout.blending.softmax import Choices, Softmax

USERS, EACH, FOLDS = 900, 50, 3


@pytest.mark.parametrize("strength", [0.5, 8])
def test_each_fit_reaches_the_minimum_that_scipy_finds(strength):
    rng = np.random.default_rng(0)
    features = rng.standard_t(4, (4, USERS * EACH)).astype(np.float32)
    offsets, folds = rng.random(USERS * EACH, np.float32), rng.integers(0, FOLDS, USERS)
    logits = strength * (features[0] - features[2]) + rng.gumbel(size=USERS * EACH)
    targets = np.eye(EACH, dtype=np.float32)[logits.reshape(USERS, EACH).argmax(axis=1)]
    targets *= 0.5 + rng.random((USERS, 1), np.float32)

    def loss(weights, users, ridge):
        logits = (weights @ features[: len(weights)] + offsets).reshape(USERS, EACH)
        return ridge @ weights**2 / 2 - (targets * log_softmax(logits, axis=1))[users].sum()

    starts = EACH * np.arange(USERS + 1)
    softmax = Softmax(Choices(features, offsets, targets.ravel(), starts, folds), FOLDS)
    for ridge in map(np.array, ([0.01], [0.01, 500, 500, 500], [0.01, 2, 2, 2])):
        softmax.fit(ridge)
        for fold, weights in enumerate(softmax.weights):
            least = minimize(loss, weights, (folds != fold, ridge)).fun
            assert loss(weights, folds != fold, ridge) < least + 0.05
        held_out = sum(loss(w, folds == k, 0 * ridge) for k, w in enumerate(softmax.weights))
        assert softmax.held_out_loss == pytest.approx(held_out, rel=1e-4)
