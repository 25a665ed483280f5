"""Picking, on validation, the settings that are left at `auto`."""

from dataclasses import replace

from stepout.arrays import Floats
from stepout.kernels.layout import BufferPool
from stepout.metrics.uncertainty import clearly_above
from stepout.models.registry import search_space
from stepout.settings.schema import ModelSettings
from stepout.training.loop import Fit, Job, Training
from stepout.training.popularity import at_best_weight, with_popularity
from stepout.training.validation import Validation


def fit_and_pick(job: Job, validation: Validation) -> tuple[Fit, int]:
    """Return the best fit, and how many epochs it took to find and train it.

    For a setting that is `auto`, the model gives a grid of values. The search starts in its middle,
    and goes on in one direction for as long as each value beats the last in a short race. Only the
    winner is trained to the end.
    """
    pool: BufferPool = {}

    def entered(values: dict[str, float]) -> _Entrant:
        model = job.model.model_copy(update=values)
        return _Entrant(Training(replace(job, model=model), validation, pool))

    values = starting_values(job.model)
    best, dropped_epochs = entered(values), 0
    for key, grid in _grids_to_search(job.model).items():
        middle = len(grid) // 2
        for direction in (grid[middle + 1 :], grid[:middle][::-1]):
            for value in direction:
                other = entered(values | {key: value})
                if other.beats(best):
                    best, other, values[key] = other, best, value
                dropped_epochs += len(other.training.losses)
                del other  # frees its model
                if values[key] != value:
                    break
            if values[key] != grid[middle]:
                break
    found = best.training.finish()
    found.picked |= values
    return found, dropped_epochs + len(found.losses)


class _Entrant:
    """This is a training in the race, which remembers how it stood at each comparison."""

    def __init__(self, training: Training) -> None:
        self.training, self._popularity = training, training.popularity
        self._user_ndcg: dict[int, Floats] = {}

    def beats(self, other: "_Entrant") -> bool:
        """Return whether it is ahead after half of `patience` epochs, and clearly so after all.

        An early lead tends to shrink, so it must be two standard errors.
        """
        patience = self.training.job.model.patience
        for epoch, errors in ((-(-patience // 2), 0), (patience, 2)):
            theirs = other._after(epoch)
            self._popularity = other._popularity  # The best weight is likely to be near.
            if not clearly_above(self._after(epoch), theirs, errors):
                return False
        return True

    def _after(self, epoch: int) -> Floats:
        """Measure it at its own best popularity weight: a lower temperature needs a larger one."""
        if epoch not in self._user_ndcg:
            job, validation = self.training.job, self.training.validation
            vectors, train = self.training.until(epoch), job.network.interactions
            if job.model.popularity == "auto":
                self._popularity, ndcg = at_best_weight(
                    vectors, train, validation, self._popularity
                )
            else:
                ndcg = validation(with_popularity(vectors, train, job.model.popularity))
            self._user_ndcg[epoch] = ndcg
        return self._user_ndcg[epoch]


def starting_values(settings: ModelSettings) -> dict[str, float]:
    """Return the middle of the grid of each setting that is `auto`."""
    return {key: grid[len(grid) // 2] for key, grid in _grids_to_search(settings).items()}


def _grids_to_search(settings: ModelSettings) -> dict[str, tuple[float, ...]]:
    space = search_space(settings.name)
    return {key: grid for key, grid in space.items() if getattr(settings, key, None) == "auto"}
