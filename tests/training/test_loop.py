import numpy as np
import pytest

from samples import planted, settings_with, sparse
from stepout.data.network import Network
from stepout.errors import DivergedError
from stepout.models.primitives import Backend
from stepout.training.loop import Job, fit, refit
from stepout.training.objectives import plain
from stepout.training.picking import fit_and_pick
from stepout.training.validation import Validation


def prepared(*overrides, data=None):
    settings, (network, valid) = settings_with(*overrides), data or planted()
    weights = plain(network.interactions, None, 0)
    job = Job("test", network, weights, settings.model, settings.train, 0, Backend.on("cpu"))
    return job, Validation(network.interactions, valid, settings.evaluation)


def test_training_stops_early_and_a_refit_repeats_it():
    job, validation = prepared("model.patience=10", "model.min_epochs=40")
    result = fit(job, validation)
    assert max(40, result.epochs) <= len(result.losses) < job.train.max_epochs
    assert result.losses[-1] < result.losses[0] / 2
    assert result.picked["popularity"] == 0
    assert np.array_equal(refit(job, result.epochs, result.picked).users, result.vectors.users)


def test_without_early_stopping_every_epoch_runs_and_the_last_is_kept():
    result = fit(*prepared("train.early_stopping=false", "train.max_epochs=12"))
    assert result.epochs == len(result.losses) == 12


@pytest.mark.parametrize("rate", ["1000", "1e30"])
def test_divergence_is_a_named_error_that_suggests_a_lower_rate(rate):
    with pytest.raises(DivergedError, match=r"lower rate, such as model\.rate="):
        fit(*prepared(f"model.rate={rate}"))


def test_a_temperature_is_picked_on_validation_unless_it_is_given():
    best, fits = fit_and_pick(*prepared("model=joint", "train.max_epochs=4"))
    assert len({found.picked["temperature"] for found in fits}) == len(fits) > 1
    assert any(best is found for found in fits)
    assert (
        len(fit_and_pick(*prepared("model=joint", "model.temperature=1", "train.max_epochs=2"))[1])
        == 1
    )


def test_a_model_leans_on_popularity_where_there_is_nothing_else():
    rng = np.random.default_rng(0)
    likes = rng.random((400, 60)) < 0.6 / np.arange(1, 61)
    held_out = likes & (rng.random(likes.shape) < 0.3)
    network = Network(sparse(likes & ~held_out), sparse(np.zeros((400, 400))))
    result = fit(*prepared("train.max_epochs=20", data=(network, sparse(held_out))))
    assert result.picked["popularity"] > 0
