"""How sure a difference between two models is."""

import numpy as np

from stepout.arrays import Floats

_RESAMPLES = 1000


def standard_error(values: Floats) -> float:
    """Of the mean. A single value leaves it unbounded."""
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.inf


def clearly_above(first: Floats, second: Floats, errors: float) -> bool:
    """Whether the first mean exceeds the second by so many standard errors, paired by user."""
    return bool((first - second).mean() > errors * standard_error(first - second))


def bootstrap_means(values: Floats, rng: np.random.Generator) -> Floats:
    """From series × users to series × resamples. Every series gets the same resampled users."""
    users = values.shape[1]
    draws = (
        np.bincount(rng.integers(users, size=users), minlength=users) for _ in range(_RESAMPLES)
    )
    return np.column_stack([values @ (counts / users) for counts in draws])


def interval(resampled: Floats) -> tuple[float, float] | tuple[None, None]:
    """The central 95%, without the resamples in which a ratio has no value."""
    resampled = resampled[np.isfinite(resampled)]
    if len(resampled) == 0:
        return None, None
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)
