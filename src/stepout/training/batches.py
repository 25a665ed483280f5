"""An epoch's batches: some of the positives, with fresh negatives for each."""

from collections.abc import Iterator

import numpy as np

from stepout.arrays import Sparse
from stepout.data.network import column_sizes, entry_rows, pattern, row_sizes
from stepout.kernels.sampling import fill_negatives
from stepout.models.base import Batch, Model
from stepout.models.primitives import Backend, Matrix
from stepout.seeds import kernel_seed
from stepout.settings.schema import ModelSettings
from stepout.training.objectives import Weights


class Batches:
    """Each epoch, this deals the training pairs into batches, in the way that the model asks."""

    def __init__(
        self, train: Sparse, weights: Weights, model: type[Model], settings: ModelSettings
    ) -> None:
        self.train, self.weights, self.settings = train, weights, settings
        self.by_pairs, self.pair_users = model.batches_of_pairs, entry_rows(train)
        self.pool = np.arange(train.shape[1], dtype=train.indices.dtype)
        if model.negatives_by_popularity:
            self.pool = self.pool.repeat(column_sizes(train))
        # A user who has every item of the pool has no negatives, and nothing to learn.
        sizes = row_sizes(train)
        self.trainable_users = np.flatnonzero((sizes > 0) & (sizes < len(np.unique(self.pool))))
        self.positions = np.flatnonzero(np.isin(self.pair_users, self.trainable_users))

    def epoch(self, rng: np.random.Generator, backend: Backend) -> Iterator[Batch]:
        """Yield batches that hold each positive once, with newly drawn negatives."""
        train, count, width = self.train, self.settings.batches, 1 + self.settings.negatives
        if self.by_pairs:
            batch_of_pair = rng.permutation(len(self.positions)) % count
        else:
            batch_of_user = np.zeros(train.shape[0], np.int64)
            batch_of_user[self.trainable_users] = rng.permutation(len(self.trainable_users)) % count
            batch_of_pair = batch_of_user[self.pair_users[self.positions]]
        # NumPy sorts small whole numbers by radix, in one pass.
        order = np.argsort(batch_of_pair.astype(np.min_scalar_type(count)), stable=True)
        for positions in np.split(self.positions[order], np.bincount(batch_of_pair).cumsum()):
            if len(positions) == 0:
                continue
            pair_users = self.pair_users[positions]
            sizes = np.bincount(pair_users, minlength=train.shape[0])
            users = np.arange(len(sizes)) if self.by_pairs else np.flatnonzero(sizes > 0)
            starts = np.zeros(len(users) + 1, train.indptr.dtype)
            np.cumsum(sizes[users], out=starts[1:])

            items = np.empty((len(positions), width), train.indices.dtype)
            items[:, 0] = train.indices[positions]
            seed = kernel_seed(rng)
            fill_negatives(train.indptr, train.indices, users, starts, self.pool, seed, items)
            weights = np.ones(items.shape, np.float32)
            weights[:, 0] = self.weights.positives[positions]
            if self.weights.negatives is not None:
                weights[:, 1:] = self.weights.negatives(pair_users[:, None], items[:, 1:])
            pairs = pattern(starts * width, items.ravel(), (len(users), train.shape[1]))
            yield Batch(users, positions, Matrix(pairs, backend), backend.tensor(weights))
