"""Tuning the simple baselines on validation: item-kNN, and what is popular lately."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.blending.similarity import Knn, nearest_items
from stepout.data.evidence import Evidence, Weighting
from stepout.data.network import row_sizes
from stepout.kernels.walks import Rows, best_of_product
from stepout.metrics.accuracy import list_accuracy, users_with_items
from stepout.metrics.uncertainty import clearly_above
from stepout.models.baselines import same_for_all
from stepout.models.vectors import Vectors
from stepout.ranking.rescored import Rescored
from stepout.ranking.scores import Scores, ranked
from stepout.seeds import stream

_HALF_LIVES = (None, 0.5, 0.2, 0.08, 0.03, 0.01)
_USUAL_HALF_LIFE = 0.2
_KNN_GRID = {"popularity_penalty": (0.75, 0.5, 0.25, 0.0), "neighbours": (25, 100, 400)}
_MOST_USERS = 5000
# Longer lists have more hits, and so tell settings apart with less noise.
_LENGTH = 30


@dataclass(frozen=True)
class Baselines:
    """These are `recent` and `knn` on the training part, and the search for their settings."""

    evidence: Evidence
    excluded_pairs: Sparse
    """The validation lists may not hold these."""
    valid: Sparse

    def recent(self, half_life: float | None) -> Vectors:
        """Score each item by its recent users, from -1 to 0."""
        counts = self.evidence.recent_counts(half_life)
        return same_for_all(counts / counts.max() - 1, self.valid.shape[0])

    def knn(
        self, weighting: Weighting, nearest: Rows, fill: Vectors, users: Ints, lengths: Ints
    ) -> Rescored:
        """Score so many items for these users by item-kNN. The others follow, as `fill` has it."""
        weighted, count = self.evidence.weighted(weighting), self.valid.shape[0]
        own, scales = Rows.heaviest_first(weighted[users]), np.ones(weighted.shape[1])
        rows = best_of_product(own, nearest, scales, own, lengths)
        return Rescored(fill, rows.placed_at(users, count), np.zeros(count, np.float32))

    def tune_recent(self) -> float | None:
        """Return the best half-life for `recent`, which is None without times."""
        if not self.evidence.is_dated:
            return None
        if self.valid.nnz == 0:
            return _USUAL_HALF_LIFE
        return max(_HALF_LIVES, key=lambda life: self._ndcg(self.recent(life)).mean())

    def tune_knn(self, fill: Vectors) -> tuple[Weighting, Knn]:
        """Return the best settings of `knn`."""
        start: dict[str, Any] = {**Weighting()._asdict(), **Knn()._asdict()}
        grid: dict[str, Sequence[Any]] = {}
        if self.evidence.is_dated:
            grid["half_life"] = _HALF_LIVES
        if np.ptp(self.evidence.strengths):
            grid["confidence"] = (0.0, 1.0, 2.0)

        def split(values: Mapping[str, Any]) -> tuple[Weighting, Knn]:
            weighting = Weighting(*(values[name] for name in Weighting._fields))
            return weighting, Knn(*(values[name] for name in Knn._fields))

        def ndcg(values: Mapping[str, Any]) -> float:
            weighting, knn = split(values)
            nearest = nearest_items(self.evidence.weighted(weighting), knn)
            return float(self._knn_ndcg(weighting, nearest, fill).mean())

        return split(climb(ndcg, start, grid | _KNN_GRID) if self.valid.nnz else start)

    def tune_half_life(
        self, confidence: float, nearest: Rows, fill: Vectors, errors: float
    ) -> float | None:
        """Return the half-life at which a user's own history best predicts their next items.

        Item-kNN measures that in a fraction of a training's time. The best half-life must beat
        none by so many standard errors.
        """
        if not self.evidence.is_dated or self.valid.nnz == 0:
            return None
        found = {
            life: self._knn_ndcg(Weighting(life, confidence), nearest, fill)
            for life in _HALF_LIVES[:-1]
        }
        best = max(found, key=lambda life: found[life].mean())
        return best if clearly_above(found[best], found[None], errors) else None

    @cached_property
    def _users(self) -> Ints:
        users = users_with_items(self.valid)
        return np.sort(stream(0, "baseline users").permutation(users)[:_MOST_USERS])

    def _knn_ndcg(self, weighting: Weighting, nearest: Rows, fill: Vectors) -> Floats:
        lengths = _LENGTH + row_sizes(self.excluded_pairs) - row_sizes(self.evidence.pairs)
        return self._ndcg(self.knn(weighting, nearest, fill, self._users, lengths[self._users]))

    def _ndcg(self, scores: Scores) -> Floats:
        """Return each validation user's NDCG, or 0 for those outside the sample."""
        lists = ranked(scores, self.excluded_pairs, _LENGTH, self._users)
        return list_accuracy(lists, self.valid, _LENGTH).ndcg


def climb(
    merit: Callable[[Mapping[str, Any]], float],
    start: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
) -> Mapping[str, Any]:
    """Move each setting in turn along its values, for as long as that raises the merit."""
    best, highest = start, merit(start)
    for name, values in grid.items():
        first = values.index(start[name])
        for direction in (values[first + 1 :], values[:first][::-1]):
            for value in direction:
                if (found := merit(tried := {**best, name: value})) <= highest:
                    break
                best, highest = tried, found
            if best[name] != start[name]:
                break
    return best
