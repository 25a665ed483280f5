"""The untrained lists that give a front its scale."""

import numpy as np

from stepout.arrays import Sparse
from stepout.data.network import column_sizes
from stepout.models.vectors import Vectors
from stepout.seeds import stream

_RANDOM_WIDTH = 32


def popular(train: Sparse) -> Vectors:
    """Score each item by the number of users who have it."""
    counts = column_sizes(train).astype(np.float32)
    return Vectors(np.ones((train.shape[0], 1), np.float32), counts[:, None])


def random(shape: tuple[int, int], seed: int) -> Vectors:
    """Draw random vectors. Those of the items have one length, so that none is favoured."""
    users, items = (
        stream(seed, name).standard_normal((rows, _RANDOM_WIDTH), np.float32)
        for name, rows in zip(("random users", "random items"), shape, strict=True)
    )
    return Vectors(users, items / np.linalg.norm(items, axis=1, keepdims=True))
