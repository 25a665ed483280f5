"""A softmax over each user's candidates, fitted on all users and without each fold at once.

The fits differ little. So they share each pass over the features, and one estimate of the
curvature.
"""

from typing import NamedTuple

import numpy as np

from stepout.arrays import Floats, Ints
from stepout.kernels.threads import in_parallel

_MOST_STEPS, _MOST_HALVINGS = 30, 12
# Both are in units of twice the loss that a step promises to save. After a smaller step than the
# first, a fit has converged. After a larger one than the second, the curvature is measured again.
_TOLERANCE, _LONG_STEP = 0.5, 10
# The features of so many candidates stay in the cache while they are worked on.
_CANDIDATES_AT_ONCE = 8192


class Choices(NamedTuple):
    """These are some users' candidates, and which of them they took. A user's are together."""

    features: Floats
    """This is weights × candidates."""
    offsets: Floats
    """Each candidate's logit also has the log of the number of candidates that it stands for."""
    targets: Floats
    starts: Ints
    folds: Ints
    """Each user has the number of their fold."""

    def of_users(self, users: Ints) -> "Choices":
        sizes = self.starts[users + 1] - self.starts[users]
        starts = np.r_[0, sizes.cumsum()]
        own = np.arange(starts[-1]) + (self.starts[users] - starts[:-1]).repeat(sizes)
        features = self.features.take(own, axis=1)
        return Choices(features, self.offsets[own], self.targets[own], starts, self.folds[users])

    def sums(self, values: Floats) -> Floats:
        """Add up each user's values, along the last axis."""
        return np.add.reduceat(values, self.starts[:-1], axis=-1)

    def each(self, of_users: Floats) -> Floats:
        """Repeat each user's value for each of their candidates, along the last axis."""
        return of_users.repeat(np.diff(self.starts), axis=-1)

    def expected(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return for each row of weights the targets that it expects, and its loss."""
        logits = weights.astype(np.float32) @ self.features[: weights.shape[1]] + self.offsets
        logits -= self.each(np.maximum.reduceat(logits, self.starts[:-1], axis=1))
        odds, totals = np.exp(logits), self.sums(self.targets)
        norms = self.sums(odds)
        losses = np.log(norms, dtype=float) @ totals - logits @ self.targets
        return odds * self.each(totals / norms), losses

    def slopes_and_losses(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the gradient and the loss at each row of weights."""
        expected, losses = self.expected(weights)
        return (expected - self.targets) @ self.features[: weights.shape[1]].T, losses

    def curvature(self, weights: Floats) -> Floats:
        """Return the Hessian of the loss at these weights."""
        roots = np.sqrt(self.expected(weights[None])[0])
        scaled = self.features[: len(weights)] * roots
        means = self.sums(scaled * roots) / np.sqrt(self.sums(self.targets))
        return scaled @ scaled.T - means @ means.T


class Softmax:
    """This holds the fits, each of which starts from its last weights."""

    weights: Floats
    """Row k is fitted without the users of fold k, and the last row on all users."""

    held_out_loss: float
    """This is the sum of each fold's loss under the weights that were fitted without it."""

    def __init__(self, choices: Choices, n_folds: int) -> None:
        self.weights = np.zeros((n_folds + 1, 0))
        self._parts: list[Choices] = []
        for fold in np.unique(choices.folds):
            users = np.flatnonzero(choices.folds == fold)
            part = np.diff(choices.starts)[users].cumsum() // _CANDIDATES_AT_ONCE
            cuts = np.flatnonzero(np.diff(part)) + 1
            self._parts += map(choices.of_users, np.split(users, cuts))
        # This is fits × parts, and says which fit learns from which part.
        self._is_used = np.not_equal.outer(range(n_folds + 1), [p.folds[0] for p in self._parts])

    def fit(self, ridge: Floats) -> None:
        """Minimise each loss plus ridge · weights² / 2 by Newton's method.

        The fit uses as many features as `ridge` has numbers, and no fewer than the last did.
        """
        if added := len(ridge) - self.weights.shape[1]:
            self._move_to(np.pad(self.weights, ((0, 0), (0, added))))
            self._measure_curvature()
        for _ in range(_MOST_STEPS):
            start, slopes = self.weights, self._slopes + ridge * self.weights
            steps = np.linalg.solve(self._curvatures + np.diag(ridge), slopes[..., None])[..., 0]
            promised = np.vecdot(steps, slopes)
            before = self._losses + start**2 @ ridge / 2
            sizes = np.ones((len(steps), 1))
            for _ in range(_MOST_HALVINGS):
                self._move_to(start - sizes * steps)
                is_worse = self._losses + self.weights**2 @ ridge / 2 > before
                # What a converged fit gains may be less than the rounding of its loss.
                is_worse &= promised >= _TOLERANCE
                if not is_worse.any():
                    break
                sizes[is_worse] /= 2
            if promised.max() < _TOLERANCE:
                return
            if promised.max() > _LONG_STEP or sizes.min() < 1:
                self._measure_curvature()

    def _move_to(self, weights: Floats) -> None:
        """Take these weights, and find each fit's gradient and loss, and the loss of the others."""
        found = in_parallel(lambda part: part.slopes_and_losses(weights), self._parts)
        slopes, losses = (np.stack(parts, axis=1) for parts in zip(*found, strict=True))
        self.weights, self._slopes = weights, np.einsum("fp,fpw->fw", self._is_used, slopes)
        self._losses = losses.sum(axis=1, where=self._is_used)
        self.held_out_loss = float(losses.sum(where=~self._is_used))

    def _measure_curvature(self) -> None:
        found = in_parallel(lambda part: part.curvature(self.weights[-1]), self._parts)
        self._curvatures = np.tensordot(self._is_used.astype(float), found, axes=1)
