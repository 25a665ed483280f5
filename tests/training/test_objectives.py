import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samples import masks, settings_with, sparse
from stepout.models.primitives import Backend
from stepout.training import batches
from stepout.training.objectives import dissemination, plain

TRAIN = sparse([[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1]])
Z = np.array([0.5, 0.3, 0, 0.2, 0.6, 0, 0])


def test_dissemination_follows_its_formula():
    score = np.array([0.1, 0.3, 0.18, 0, 0])
    factor = (1 + score / score.mean() * np.e**2) / (1 + np.e**2)
    expected = [*(factor[:2] / factor[:2].mean()), 1, 1, 1]
    np.testing.assert_allclose(dissemination(TRAIN, Z, 2).positives, expected)


@pytest.mark.filterwarnings("error")
def test_extreme_alphas_give_the_limits():
    np.testing.assert_allclose(dissemination(TRAIN, Z, -1000).positives, 1)
    np.testing.assert_allclose(dissemination(TRAIN, Z, 1000).positives, [0.5, 1.5, 1, 1, 1])


@given(masks(8, 8).filter(np.any), st.floats(-50, 50), st.integers(0, 99))
def test_alpha_never_changes_a_users_total_weight(mask, alpha, seed):
    z = np.random.default_rng(seed).random(sum(mask.shape))
    totals = np.bincount(
        mask.nonzero()[0], dissemination(sparse(mask), z, alpha).positives, len(mask)
    )
    np.testing.assert_allclose(totals, mask.sum(axis=1))


TRAINING = settings_with().train


@given(masks(10, 6), st.integers(0, 99))
def test_an_epoch_has_each_positive_once_with_eight_unowned_negatives(mask, seed):
    train, rng, seen = sparse(mask), np.random.default_rng(seed), np.zeros(mask.shape, int)
    for batch in batches.epoch(train, plain(train, None, 0), TRAINING, rng, Backend.on("cpu")):
        items = batch.pairs.csr.indices.reshape(-1, 9)
        users = np.repeat(batch.users, np.diff(batch.pairs.csr.indptr) // 9)
        assert not mask[users[:, None], items[:, 1:]].any()
        np.add.at(seen, (users, items[:, 0]), 1)
    assert np.array_equal(seen, mask & ~mask.all(axis=1, keepdims=True))
