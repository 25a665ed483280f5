"""The untrained lists that give a front its scale."""

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import column_sizes
from stepout.models.vectors import Vectors
from stepout.seeds import stream

_RANDOM_WIDTH = 32


def popular(train: Sparse) -> Vectors:
    """Score each item by the number of users who have it."""
    return same_for_all(column_sizes(train), train.shape[0])


def same_for_all(scores: Floats | Ints, n_users: int) -> Vectors:
    """Give each item this score, whoever the user is."""
    return Vectors(np.ones((n_users, 1), np.float32), scores.astype(np.float32)[:, None])


def random(shape: tuple[int, int], seed: int) -> Vectors:
    """Draw random vectors. Those of the items have one length, so that none is favoured."""
    users, items = (
        stream(seed, name).standard_normal((rows, _RANDOM_WIDTH), np.float32)
        for name, rows in zip(("random users", "random items"), shape, strict=True)
    )
    return Vectors(users, items / np.linalg.norm(items, axis=1, keepdims=True))
