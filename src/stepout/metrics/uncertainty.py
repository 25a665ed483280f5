"""How sure a difference between two models is."""

import numpy as np

from stepout.arrays import Floats


def standard_error(values: Floats) -> float:
    """Of the mean. A single value leaves it unbounded."""
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.inf


def clearly_above(first: Floats, second: Floats, errors: float) -> bool:
    """Whether the first mean exceeds the second by so many standard errors, paired by user."""
    return bool((first - second).mean() > errors * standard_error(first - second))
