"""How sure a difference between two models is."""

import numpy as np

from stepout.arrays import Floats

_RESAMPLES = 1000


def standard_error(values: Floats) -> float:
    """Return the standard error of the mean. A single value leaves it unbounded."""
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.inf


def clearly_above(first: Floats, second: Floats, errors: float) -> bool:
    """Tell whether the first mean exceeds the second by so many paired standard errors."""
    return bool((first - second).mean() > errors * standard_error(first - second))


def bootstrap_means(values: Floats, rng: np.random.Generator) -> Floats:
    """Turn series × users into series × resampled means, with the same users for every series."""
    users = values.shape[1]
    draws = (
        np.bincount(rng.integers(users, size=users), minlength=users) for _ in range(_RESAMPLES)
    )
    return np.column_stack([values @ (counts / users) for counts in draws])


def interval(resampled: Floats) -> tuple[float, float] | tuple[None, None]:
    """Return the central 95%, without the resamples in which a ratio has no value."""
    resampled = resampled[np.isfinite(resampled)]
    if len(resampled) == 0:
        return None, None
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)
