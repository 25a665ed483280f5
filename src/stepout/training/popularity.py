"""A popularity term, for data and users that give a model too little to learn from."""

import numpy as np

from stepout.arrays import Floats, Sparse
from stepout.data.known import Known, padded
from stepout.data.network import column_sizes, row_sizes
from stepout.metrics.uncertainty import clearly_above
from stepout.models.vectors import Vectors
from stepout.training.validation import Validation

_WEIGHTS = (0.0, 0.1, 0.25, 0.4, 0.55, 0.85, 1.0, 1.3, 2.0, 4.0, 16.0)
# How fast the term grows with the mean popularity of a user's items.
_MAINSTREAM_SLOPE = 0.15
# That mean is shrunk as if the user had this many more items, of average popularity.
_PRIOR_ITEMS = 3


def with_popularity(vectors: Vectors, train: Sparse, weight: float) -> Vectors:
    """Add weight · log(1 + item degree) to every score, more for users of mainstream taste.

    A user of whom the model knows nothing would score all items alike, and gets the term anyway.
    """
    popularity, sizes = np.log1p(column_sizes(train)), row_sizes(train)
    mean_popularity = popularity[train.indices].mean()
    mainstream = train @ (popularity - mean_popularity) / (sizes + _PRIOR_ITEMS)
    weights = np.where(vectors.users.any(axis=1), weight, weight or 1)
    return vectors.with_column(weights * np.exp(_MAINSTREAM_SLOPE * mainstream), popularity)


def for_everyone(vectors: Vectors, known: Known) -> Vectors:
    """Extend a model of the known users and items, which ends in the popularity term, to all.

    Another user goes by popularity alone, and another item scores as the average one does. That
    user's weight is a typical one, for the blend sets their scores against its other signals.
    """
    popularity_alone = np.eye(vectors.users.shape[1])[-1] * (np.median(vectors.users[:, -1]) or 1)
    return Vectors(
        padded(vectors.users, known.users, popularity_alone),
        padded(vectors.items, known.items, vectors.items.mean(axis=0)),
    )


def pick_popularity_weight(
    vectors: Vectors, train: Sparse, validation: Validation, default: float
) -> float:
    """Return the weight that is best on validation, if it clearly beats the safe one.

    The safe one is the default for a model that clearly beats popularity, and else the largest.
    """
    results = {
        w: validation(with_popularity(vectors, train, w)) for w in sorted({default, *_WEIGHTS})
    }
    largest = _WEIGHTS[-1]
    safe = default if clearly_above(results[default], results[largest], errors=2) else largest
    best = max(results, key=lambda weight: results[weight].mean())
    return best if clearly_above(results[best], results[safe], errors=2) else safe


def at_best_weight(
    vectors: Vectors, train: Sparse, validation: Validation, start: float
) -> tuple[float, Floats]:
    """Move the weight from `start` while validation improves. Return it, and each user's NDCG."""
    weight, best = start, validation(with_popularity(vectors, train, start))
    for direction in ([w for w in _WEIGHTS if w > start], [w for w in _WEIGHTS[::-1] if w < start]):
        for other in direction:
            found = validation(with_popularity(vectors, train, other))
            if found.mean() <= best.mean():
                break
            weight, best = other, found
        if weight != start:
            break
    return weight, best
