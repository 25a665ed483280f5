import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samples import masks, settings_with, sparse
from stepout.models.primitives import Backend
from stepout.models.registry import model_class
from stepout.training.batches import Batches
from stepout.training.objectives import as_printed, dissemination, plain

TRAIN = sparse([[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1]])
Z = np.array([0.5, 0.3, 0, 0.2, 0.6, 0, 0])


def test_dissemination_follows_its_formula():
    score = np.array([0.1, 0.3, 0.18, 0, 0])
    factor = (1 + score / score.mean() * np.e**2) / (1 + np.e**2)
    expected = [*(factor[:2] / factor[:2].mean()), 1, 1, 1]
    np.testing.assert_allclose(dissemination(TRAIN, Z, 2).positives, expected)


def test_as_printed_is_equation_8_for_both_labels():
    weights, score = as_printed(TRAIN, Z, 2), np.array([0.1, 0.3, 0.18, 0, 0])
    np.testing.assert_allclose(weights.positives, (1 + score * np.e**2) / (1 + np.e**2))
    assert weights.negatives(np.array([1]), np.array([0])) == pytest.approx(
        (1 + 0.06 * np.e**2) / (1 + np.e**2)
    )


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


MODEL = settings_with().model


@pytest.mark.parametrize("name", ["diffnet", "joint"])
@given(masks(10, 6), st.integers(0, 99))
def test_an_epoch_has_each_positive_once_with_eight_unowned_negatives(name, mask, seed):
    train, rng, seen = sparse(mask), np.random.default_rng(seed), np.zeros(mask.shape, int)
    for batch in Batches(train, plain(train, None, 0), model_class(name), MODEL).epoch(
        rng, Backend.on("cpu")
    ):
        items = batch.pairs.csr.indices.reshape(-1, 9)
        users = np.repeat(batch.users, np.diff(batch.pairs.csr.indptr) // 9)
        assert not mask[users[:, None], items[:, 1:]].any()
        np.add.at(seen, (users, items[:, 0]), 1)
    pool = mask[:, mask.any(axis=0)] if name == "joint" else mask
    assert np.array_equal(seen, mask & ~pool.all(axis=1, keepdims=True))
