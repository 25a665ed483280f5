"""An epoch's batches: some users, their positives, and fresh negatives for each."""

from collections.abc import Iterator

import numpy as np

from stepout.arrays import Sparse
from stepout.config import TrainSettings
from stepout.data.network import entry_rows, pattern, row_sizes, with_values
from stepout.kernels.sampling import fill_negatives
from stepout.models.base import Batch
from stepout.models.primitives import Backend, Matrix
from stepout.seeds import kernel_seed
from stepout.training.objectives import Weights


def epoch(
    train: Sparse,
    weights: Weights,
    settings: TrainSettings,
    rng: np.random.Generator,
    backend: Backend,
) -> Iterator[Batch]:
    weighted = with_values(train, weights.positives)
    sizes, width = row_sizes(train), 1 + settings.negatives
    # A user who has every item has no negatives, and nothing to be recommended.
    learners = rng.permutation(np.flatnonzero((sizes > 0) & (sizes < train.shape[1])))
    for users in filter(len, map(np.sort, np.array_split(learners, settings.batches))):
        positives = weighted[users]
        items = np.empty((positives.nnz, width), np.int32)
        items[:, 0] = positives.indices
        owned = train.indptr, train.indices
        fill_negatives(*owned, users, positives.indptr, train.shape[1], kernel_seed(rng), items)
        w = np.ones(items.shape, np.float32)
        w[:, 0] = positives.data
        if weights.negatives is not None:
            w[:, 1:] = weights.negatives(users[entry_rows(positives), None], items[:, 1:])
        pairs = pattern(positives.indptr * width, items.ravel(), positives.shape)
        yield Batch(users, Matrix(pairs, backend), backend.tensor(w))
