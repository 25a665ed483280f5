"""Settings that depend on the data, picked on validation."""

from dataclasses import replace

from stepout.metrics.uncertainty import clearly_above
from stepout.models.base import model_class
from stepout.settings.schema import ModelSettings
from stepout.training.loop import Fit, Job, fit
from stepout.training.validation import Validation


def fit_and_pick(job: Job, validation: Validation) -> tuple[Fit, list[Fit]]:
    """The best fit, and all that were made.

    For a setting that is `auto`, the model gives a ladder of values. The climb starts in its
    middle, and goes on in one direction for as long as each rung is clearly better than the last.
    """
    fits = []

    def trial(values: dict[str, float]) -> Fit:
        fits.append(fit(replace(job, model=job.model.model_copy(update=values)), validation))
        fits[-1].picked |= values
        return fits[-1]

    values = first_values(job.model)
    best = trial(values)
    for key, ladder in _open_ladders(job.model).items():
        middle = len(ladder) // 2
        for rungs in (ladder[middle + 1 :], ladder[:middle][::-1]):
            for rung in rungs:
                found = trial(values | {key: rung})
                if not clearly_above(found.result, best.result, errors=1):
                    break
                best, values[key] = found, rung
            if values[key] != ladder[middle]:
                break
    return best, fits


def first_values(settings: ModelSettings) -> dict[str, float]:
    return {key: ladder[len(ladder) // 2] for key, ladder in _open_ladders(settings).items()}


def _open_ladders(settings: ModelSettings) -> dict[str, tuple[float, ...]]:
    ladders = model_class(settings.name).ladders
    return {key: ladder for key, ladder in ladders.items() if getattr(settings, key) == "auto"}
