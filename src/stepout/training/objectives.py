"""An objective gives each training pair its weight in the model's loss."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import entry_rows, row_sizes
from stepout.settings import extensions


@dataclass(frozen=True)
class Weights:
    """An objective returns these, from the training matrix, z and α.

    The matrix is users × items. z is the base graph's leading eigenvector, over the users and then
    the items.
    """

    positives: Floats
    """There is one weight for each stored entry of the training interactions."""
    negatives: Callable[[Ints, Ints], Floats] | None = None
    """This maps users and items, which broadcast together, to their weights. None means 1."""


def plain(train: Sparse, z: Floats, alpha: float) -> Weights:
    """Give every pair the weight 1."""
    return Weights(np.ones(train.nnz))


def dissemination(train: Sparse, z: Floats, alpha: float) -> Weights:
    """Weigh the positives by equation 8, with λ at mean 1, then scale each user's to mean 1.

    So α decides which of a user's items matter most, but not which users do.
    """
    users = entry_rows(train)
    score = z[users] * z[train.shape[0] + train.indices]
    factor = expit(-alpha) + expit(alpha) * score / (score.mean() or 1)
    user_mean = np.bincount(users, factor)[users] / row_sizes(train)[users]
    return Weights(np.divide(factor, user_mean, out=np.ones(train.nnz), where=user_mean > 0))


def as_printed(train: Sparse, z: Floats, alpha: float) -> Weights:
    """Weigh every pair by S_α, whatever its label, exactly as equations 7 and 8 say."""

    def factor(users: Ints, items: Ints) -> Floats:
        weights: Floats = expit(-alpha) + expit(alpha) * z[users] * z[train.shape[0] + items]
        return weights

    return Weights(factor(entry_rows(train), train.indices), factor)


OBJECTIVES: dict[str, Callable[[Sparse, Floats, float], Weights]] = {
    "plain": plain,
    "dissemination": dissemination,
    "as_printed": as_printed,
}


def objective_named(name: str) -> Callable[[Sparse, Floats, float], Weights]:
    """Return one of ours by its name, or a user's by its import path."""
    return OBJECTIVES.get(name) or extensions.load(name)
