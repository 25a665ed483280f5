"""Measuring a model on the validation part."""

from time import perf_counter

import numpy as np

from stepout.arrays import Floats, Sparse
from stepout.data.network import entry_rows, indicator, union
from stepout.metrics.accuracy import accuracy_among, sampled_blocks, users_with_items
from stepout.models.vectors import Vectors
from stepout.seeds import stream
from stepout.settings.schema import EvaluationSettings

_MOST_USERS = 10_000
# The drawn items are kept for all the checks.
_MOST_DRAWS = 100_000_000


class Validation:
    """This measures sampled NDCG: it has far more hits than the full one, and so less noise."""

    def __init__(self, train: Sparse, valid: Sparse, settings: EvaluationSettings) -> None:
        size, rng = min(settings.sampled_items, valid.shape[1]), stream(0, "valid sample")
        count = min(_MOST_USERS, _MOST_DRAWS // size)
        users = stream(0, "judges").permutation(users_with_items(valid))[:count]
        kept = np.isin(entry_rows(valid), users)
        self.valid = indicator(entry_rows(valid)[kept], valid.indices[kept], valid.shape)
        self.n = settings.n
        self.blocks = list(sampled_blocks(self.valid, union(train, valid), size, rng))
        self.seconds = 0.0
        """All the calls so far have taken this long."""

    def __call__(self, vectors: Vectors) -> Floats:
        """Return one value for each user. Every call ranks against the same drawn items."""
        started = perf_counter()
        ndcg = accuracy_among(vectors, self.valid, self.blocks, self.n).ndcg
        self.seconds += perf_counter() - started
        return ndcg
