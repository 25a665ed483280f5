"""How evenly lists spread over the catalogue. `shown` is users × items."""

import numpy as np

from stepout.arrays import Sparse
from stepout.data.network import column_sizes


def coverage(shown: Sparse) -> float:
    """Return the share of the catalogue that is in some list."""
    return float((column_sizes(shown) > 0).mean())


def max_exposure(shown: Sparse) -> float:
    """Return the share of users who are shown the most-shown item."""
    return float(column_sizes(shown).max() / shown.shape[0])


def gini(shown: Sparse) -> float:
    """Return 0 if all items are shown equally often, and near 1 if a few take everything."""
    counts = np.sort(column_sizes(shown)).astype(float)
    places = 2 * np.arange(len(counts)) + 1 - len(counts)
    return float((places * counts).sum() / (len(counts) * max(counts.sum(), 1)))
