"""Placing a user whom no model has seen, by their items and friends alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import row_sizes
from stepout.kernels.neighbours import describe, fold_in
from stepout.kernels.walks import Rows
from stepout.models.vectors import Vectors
from stepout.seeds import stream

_MOST_EXAMPLES = 50_000
# These are in units of the mean eigenvalue of the examples' Gram matrix.
_PENALTIES = np.geomspace(1e-3, 1e2, 11)


class FoldIn(NamedTuple):
    """A fold-in predicts a user's vector from those of their items and friends.

    It is a regression on the known users, so it serves any model and needs none of its code.
    """

    to_direction: Floats
    to_scales: Floats
    ranges: Floats

    @classmethod
    def fit(cls, vectors: Vectors, owned: Sparse, links: Sparse) -> "FoldIn":
        from threadpoolctl import threadpool_limits

        placed = np.flatnonzero(row_sizes(owned) + row_sizes(links))
        users = np.sort(stream(0, "fold-in").permutation(placed)[:_MOST_EXAMPLES])
        rows = Rows.of(owned[users]), Rows.of(links[users])
        tastes, sizes = (x.astype(float) for x in describe(*rows, vectors.users, vectors.items))
        own = vectors.users[users].astype(float)
        scales = np.column_stack([np.linalg.norm(own[:, :-1], axis=1), own[:, -1]])
        directions = own[:, :-1] / np.maximum(scales[:, :1], 1e-12)
        # The regression corrects the plain mean, so that few users are enough.
        mean = np.tile(np.eye(directions.shape[1]), (2, 1))
        with threadpool_limits(1):  # so that no sum depends on the number of threads
            to_direction = mean + _ridge(tastes, directions - tastes @ mean)
            to_scales = np.linalg.lstsq(sizes, scales, rcond=1e-6)[0].T
        ranges = np.column_stack([scales.min(axis=0), scales.max(axis=0)])
        return cls(
            *(np.ascontiguousarray(x, np.float32) for x in (to_direction, to_scales, ranges))
        )

    def vectors(self, known: Vectors, owned: Rows, friends: Rows) -> Floats:
        """Return a vector for each row of items and friends."""
        return fold_in(*describe(owned, friends, known.users, known.items), *self)


def _ridge(x: Floats, y: Floats) -> Floats:
    """Fit a ridge regression, whose penalty is picked by generalised cross-validation."""
    values, basis = np.linalg.eigh(x.T @ x)
    values, along = values.clip(0), basis.T @ (x.T @ y)
    energy, total = (along**2).sum(axis=1), (y**2).sum()

    def error(penalty: float) -> float:
        residual = total - energy @ ((values + 2 * penalty) / (values + penalty) ** 2)
        return float(residual / max(len(x) - (values / (values + penalty)).sum(), 1e-9) ** 2)

    penalty = min((values.mean() or 1) * _PENALTIES, key=error)
    weights: Floats = basis @ (along / (values + penalty)[:, None])
    return weights


@dataclass(frozen=True)
class StandIns:
    """A newcomer borrows the rule's numbers from a known user who stands where they do.

    That user is in the community of most of the newcomer's items and friends, and is as central.
    """

    communities: Ints
    """Each user, and then each item, has the label of its community, or -1."""
    centrality: Floats
    """This is the graph's z over its λ₁. Its sum over a node's neighbours is that node's z."""
    users: Ints
    """These are all the users, by community and then by z."""
    keys: Floats
    """Each of `users` has the key 2·community + z, so the keys ascend."""

    @classmethod
    def of(cls, communities: Ints, z: Floats, lambda1: float, n_users: int) -> "StandIns":
        keys = 2.0 * communities[:n_users] + z[:n_users]
        users = np.argsort(keys, stable=True)
        return cls(communities, z / lambda1, users, keys[users])

    def find(self, items: Ints, friends: Ints) -> int:
        neighbours = np.concatenate([friends, items + len(self.users)])
        votes = np.bincount(self.communities[neighbours] + 1, minlength=1)
        votes[0] = 0
        key = 2.0 * (votes.argmax() - 1) + min(self.centrality[neighbours].sum(), 1)
        at = int(self.keys.searchsorted(key))
        near = (max(at - 1, 0), min(at, len(self.keys) - 1))
        return int(self.users[min(near, key=lambda k: abs(self.keys[k] - key))])
