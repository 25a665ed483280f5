import numpy as np
import pytest

from stepout.blending.blend import MODEL_ALONE, Signals
from stepout.blending.fitting import FOLDS, fit_weights
from stepout.kernels.signals import SIGNALS

EACH = 20


def drawn(users, weights, seed=0):
    """Each user takes one of their candidates, by the softmax of these weights."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((len(SIGNALS), users * EACH), np.float32)
    sizes = 2 + rng.standard_normal((2, users), np.float32)
    found = Signals(EACH * np.arange(users + 1), np.arange(users * EACH), values, sizes)
    scores = found.contributions(weights).sum(axis=0) + rng.gumbel(size=users * EACH)
    targets = np.eye(EACH)[scores.reshape(users, EACH).argmax(axis=1)].ravel()
    return found, targets, np.arange(users) % FOLDS


def fitted(*data):
    return fit_weights(*data, np.random.default_rng(0))


def test_planted_weights_are_found():
    planted = MODEL_ALONE.copy()
    planted[0, 5], planted[1, 7], planted[0, 7], planted[3, 2] = 0.8, 0.5, -1, -0.3
    found = fitted(*drawn(4000, planted))
    assert found.freedom.terms == len(planted)
    assert found.weights == pytest.approx(planted, abs=0.17)


@pytest.mark.parametrize("seed", range(3))
def test_signals_that_are_noise_get_next_to_no_weight(seed):
    weights = fitted(*drawn(300, MODEL_ALONE, seed)).weights
    assert np.abs(weights).ravel()[1:].max() < 0.05 * weights[0, 0]


def test_too_few_hits_leave_the_model_alone():
    assert fitted(*drawn(30, np.ones_like(MODEL_ALONE))).freedom is None


def test_a_folds_own_rows_do_not_shape_its_weights():
    planted = MODEL_ALONE.copy()
    planted[0, 5] = 1
    found, targets, folds = drawn(2000, planted)
    # In fold 0 alone, another signal gives the hit away.
    found.values[9] += 3 * targets * (folds == 0).repeat(EACH)
    apart = [weights[0, 9] for weights in fitted(found, targets, folds).without_fold]
    assert abs(apart[0]) < 0.08 < 0.16 < min(apart[1:])
