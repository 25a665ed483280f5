from types import SimpleNamespace

import numpy as np
import pytest

from samples import planted, settings_with, sparse
from stepout.data.network import Network
from stepout.errors import DivergedError
from stepout.models.joint import Joint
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


def test_the_temperature_that_is_recorded_is_the_one_that_was_trained():
    job, validation = prepared("model=joint", "model.popularity=0", "train.max_epochs=4")
    best, fits = fit_and_pick(job, validation)
    assert len({found.picked["temperature"] for found in fits}) == len(fits) > 1
    assert np.array_equal(validation(best.vectors), best.user_ndcg)
    assert np.array_equal(refit(job, best.epochs, best.picked).users, best.vectors.users)


def searched(monkeypatch, user_ndcg):
    """Search where each temperature has a known result, and return the winner and those tried."""

    def known_fit(job, validation):
        return SimpleNamespace(picked={}, user_ndcg=user_ndcg(job.model.temperature))

    monkeypatch.setattr("stepout.training.picking.fit", known_fit)
    best, fits = fit_and_pick(*prepared("model=joint"))
    return best.picked["temperature"], [found.picked["temperature"] for found in fits]


@pytest.mark.parametrize("peak", Joint.search_space["temperature"])
def test_the_best_temperature_wins_wherever_it_lies(peak, monkeypatch):
    winner, tried = searched(monkeypatch, lambda value: np.full(50, 1 - abs(value - peak)))
    assert winner == peak
    assert len(tried) == len(set(tried)) < len(Joint.search_space["temperature"])


def test_a_temperature_that_is_ahead_only_by_luck_does_not_win(monkeypatch):
    luck = np.resize([1.0, -0.99], 50)
    assert searched(monkeypatch, lambda value: value * luck) == (0.26, [0.26, 0.33, 0.21])


def test_a_given_temperature_is_trained_once():
    best, fits = fit_and_pick(*prepared("model=joint", "model.temperature=1", "train.max_epochs=2"))
    assert len(fits) == 1
    assert "temperature" not in best.picked


def test_a_model_leans_on_popularity_where_there_is_nothing_else():
    rng = np.random.default_rng(0)
    likes = rng.random((400, 60)) < 0.6 / np.arange(1, 61)
    held_out = likes & (rng.random(likes.shape) < 0.3)
    network = Network(sparse(likes & ~held_out), sparse(np.zeros((400, 400))))
    result = fit(*prepared("train.max_epochs=20", data=(network, sparse(held_out))))
    assert result.picked["popularity"] > 0
