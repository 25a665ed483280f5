"""A popularity term, for data and users that give a model too little to learn from."""

import numpy as np

from stepout.arrays import Sparse
from stepout.data.network import column_sizes
from stepout.metrics.uncertainty import clearly_above
from stepout.models.vectors import Vectors
from stepout.training.validation import Validation

_WEIGHTS = (0.0, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 16.0)


def with_popularity(vectors: Vectors, train: Sparse, weight: float) -> Vectors:
    """Add weight · log(1 + item degree) to every score.

    A user of whom the model knows nothing would score all items alike, and gets the term anyway.
    """
    weights = np.where(vectors.users.any(axis=1), weight, weight or 1)
    return vectors.with_column(weights, np.log1p(column_sizes(train)))


def pick_weight(vectors: Vectors, train: Sparse, validation: Validation) -> float:
    """The weight that is best on validation, if it is clearly better than the safe one.

    The safe one is 0 for a model that clearly beats popularity, and otherwise the largest.
    """
    results = {w: validation(with_popularity(vectors, train, w)) for w in _WEIGHTS}
    none, most = _WEIGHTS[0], _WEIGHTS[-1]
    safe = none if clearly_above(results[none], results[most], errors=2) else most
    best = max(results, key=lambda weight: results[weight].mean())
    return best if clearly_above(results[best], results[safe], errors=2) else safe
