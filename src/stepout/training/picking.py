"""Picking, on validation, the settings that are left at `auto`."""

from dataclasses import replace

from stepout.metrics.uncertainty import clearly_above
from stepout.models.registry import search_space
from stepout.settings.schema import ModelSettings
from stepout.training.loop import Fit, Job, fit
from stepout.training.validation import Validation


def fit_and_pick(job: Job, validation: Validation) -> tuple[Fit, list[Fit]]:
    """Return the best fit, and all the fits that were made.

    For a setting that is `auto`, the model gives a grid of values. The search starts in its middle,
    and goes on in one direction for as long as each value is clearly better than the last.
    """
    fits = []

    def trial(values: dict[str, float]) -> Fit:
        fits.append(fit(replace(job, model=job.model.model_copy(update=values)), validation))
        fits[-1].picked |= values
        return fits[-1]

    values = starting_values(job.model)
    best = trial(values)
    for key, grid in _grids_to_search(job.model).items():
        middle = len(grid) // 2
        for direction in (grid[middle + 1 :], grid[:middle][::-1]):
            for value in direction:
                found = trial(values | {key: value})
                if not clearly_above(found.user_ndcg, best.user_ndcg, errors=1):
                    break
                best, values[key] = found, value
            if values[key] != grid[middle]:
                break
    return best, fits


def starting_values(settings: ModelSettings) -> dict[str, float]:
    """Return the middle of the grid of each setting that is `auto`."""
    return {key: grid[len(grid) // 2] for key, grid in _grids_to_search(settings).items()}


def _grids_to_search(settings: ModelSettings) -> dict[str, tuple[float, ...]]:
    space = search_space(settings.name)
    return {key: grid for key, grid in space.items() if getattr(settings, key, None) == "auto"}
