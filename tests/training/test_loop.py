from types import SimpleNamespace

import numpy as np
import pytest

from samples import planted, settings_with, sparse
from stepout.data.network import Network
from stepout.errors import DivergedError
from stepout.models.joint import Joint
from stepout.models.primitives import Backend
from stepout.training.loop import Job, Training, fit, refit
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


def test_a_training_that_pauses_for_another_ends_as_it_would_have():
    job, validation = prepared("model.dropout=0.3", "train.max_epochs=6")
    paused = Training(job, validation)
    paused.until(3)
    whole = fit(job, validation)
    assert np.array_equal(paused.finish().vectors.users, whole.vectors.users)


def test_the_temperature_that_is_recorded_is_the_one_that_was_trained():
    job, validation = prepared("model=joint", "model.popularity=0", "train.max_epochs=4")
    best, epochs = fit_and_pick(job, validation)
    assert epochs > len(best.losses)
    assert np.array_equal(validation(best.vectors), best.user_ndcg)
    assert np.array_equal(refit(job, best.epochs, best.picked).users, best.vectors.users)


def searched(monkeypatch, user_ndcg):
    """Search where each result is known. Return the winner, and each temperature's epochs."""
    losses = {}

    class Known(Training):
        def until(self, epoch):
            self.losses += [0.0] * (epoch - len(self.losses))
            losses[self.job.model.temperature] = self.losses
            return user_ndcg(self.job.model.temperature, epoch)

        def finish(self):
            self.until(30)
            return SimpleNamespace(picked={}, losses=self.losses)

    monkeypatch.setattr("stepout.training.picking.Training", Known)
    monkeypatch.setattr("stepout.training.picking.at_best_weight", lambda ndcg, *_: (0.6, ndcg))
    best, total = fit_and_pick(*prepared("model=joint"))
    epochs = {temperature: len(ran) for temperature, ran in losses.items()}
    assert total == sum(epochs.values())
    return best.picked["temperature"], epochs


@pytest.mark.parametrize("peak", Joint.search_space["temperature"])
def test_the_best_temperature_wins_wherever_it_lies_and_alone_is_trained_in_full(peak, monkeypatch):
    winner, epochs = searched(monkeypatch, lambda value, _: np.full(50, 1 - abs(value - peak)))
    assert winner == peak
    assert epochs.pop(peak) == 30
    assert max(epochs.values()) <= 8


def test_a_temperature_that_is_ahead_only_by_luck_does_not_win(monkeypatch):
    luck = np.resize([1.0, -0.99], 50)
    found = searched(monkeypatch, lambda value, _: value * luck)
    assert found == (0.26, {0.26: 30, 0.33: 8, 0.21: 4})


def test_a_temperature_that_is_ahead_only_at_first_does_not_win(monkeypatch):
    def user_ndcg(value, epoch):
        return np.full(50, value if epoch < 8 else -abs(value - 0.26))

    assert searched(monkeypatch, user_ndcg)[0] == 0.26


def test_a_given_temperature_is_trained_once():
    job, validation = prepared("model=joint", "model.temperature=1", "train.max_epochs=2")
    best, epochs = fit_and_pick(job, validation)
    assert epochs == 2
    assert "temperature" not in best.picked


def test_a_model_leans_on_popularity_where_there_is_nothing_else():
    rng = np.random.default_rng(0)
    likes = rng.random((400, 60)) < 0.6 / np.arange(1, 61)
    held_out = likes & (rng.random(likes.shape) < 0.3)
    network = Network(sparse(likes & ~held_out), sparse(np.zeros((400, 400))))
    result = fit(*prepared("train.max_epochs=20", data=(network, sparse(held_out))))
    assert result.picked["popularity"] > 0
