"""Judging a model on the validation part."""

import numpy as np

from stepout.arrays import Floats, Sparse
from stepout.config import EvaluationSettings
from stepout.data.network import entry_rows, indicator, union
from stepout.metrics.accuracy import sampled_accuracy, users_with_items
from stepout.models.vectors import Vectors
from stepout.seeds import stream

_MOST_USERS = 10_000


class Validation:
    """Sampled NDCG, which has about ten times the hits of the full one, and so less noise."""

    def __init__(self, train: Sparse, valid: Sparse, settings: EvaluationSettings) -> None:
        self.owned, self.settings = union(train, valid), settings
        judges = stream(0, "judges").permutation(users_with_items(valid))[:_MOST_USERS]
        kept = np.isin(entry_rows(valid), judges)
        self.valid = indicator(entry_rows(valid)[kept], valid.indices[kept], valid.shape)

    def __call__(self, vectors: Vectors) -> Floats:
        """One value per user, against the same drawn items on every call."""
        n, size, rng = self.settings.n, self.settings.sampled_items, stream(0, "valid sample")
        return sampled_accuracy(vectors, self.valid, self.owned, n, size, rng).ndcg
