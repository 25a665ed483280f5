"""Vectors whose scores are replaced for some candidates of each user, as the blend's are."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from stepout.arrays import Bools, Floats, Ints, Sparse
from stepout.data.network import indicator, union
from stepout.kernels.products import dots
from stepout.kernels.rescored import first_allowed, override
from stepout.kernels.walks import Rows
from stepout.models.vectors import Vectors
from stepout.ranking.lists import Lists
from stepout.ranking.top_n import top_n

_Model = TypeVar("_Model", bound=Vectors | Lists)


@dataclass(frozen=True)
class Rescored:
    """Every pair has one score, whatever is excluded: its candidate's, or else the vectors'."""

    vectors: Vectors
    candidates: Rows
    """Each user has a row of items and their scores, best first."""
    bounds: Floats
    """No item that a user neither has nor has as a candidate scores above their bound."""

    def overriding(self, users: Ints, starts: Ints, items: Ints, scores: Floats) -> Floats:
        """Correct the vectors' `scores` of some items, which come in a row for each user."""
        pairs = Rows(starts.astype(np.int32), items.astype(np.int32), scores)
        override(self.candidates, users.astype(np.int32), pairs, len(self.vectors.items))
        return scores

    def top_n(
        self,
        excluded_pairs: Sparse,
        n: int,
        users: Ints | None = None,
        excluded_items: Ints | None = None,
        device: str = "cpu",
    ) -> Lists:
        """Rank as the function `top_n` does. Each user's own items must be excluded."""
        users = (np.arange(len(self.bounds)) if users is None else users).astype(np.int32)
        is_allowed = np.ones(len(self.vectors.items), bool)
        is_allowed[[] if excluded_items is None else excluded_items] = False
        n = max(min(n, int(is_allowed.sum())), 1)
        excluded = Rows.of(excluded_pairs)
        items, scores = first_allowed(self.candidates, users, excluded, is_allowed, n)

        # Only these users' lists could hold an item that is no candidate.
        rows = np.flatnonzero(scores[:, -1] < self.bounds[users])
        if len(rows):
            others = self._best_others(excluded_pairs, n, users[rows], is_allowed, device)
            places = others.users, n + others.ranks - 1
            both_items = np.pad(items[rows], ((0, 0), (0, n)), constant_values=-1)
            both_scores = np.pad(scores[rows], ((0, 0), (0, n)), constant_values=-np.inf)
            both_items[places], both_scores[places] = others.items, others.scores
            order = np.argsort(-both_scores, stable=True)[:, :n]
            items[rows] = np.take_along_axis(both_items, order, axis=1)
            scores[rows] = np.take_along_axis(both_scores, order, axis=1)
        return Lists.of_rows(users, items, scores)

    def _best_others(
        self, excluded_pairs: Sparse, n: int, users: Ints, is_allowed: Bools, device: str
    ) -> Lists:
        """Rank the items that are no candidates. The lists name each user by their position."""
        own, excluded = self.candidates.take(users), excluded_pairs[users]
        kept = is_allowed[own.columns]
        listed = indicator(own.entry_rows()[kept], own.columns[kept], excluded.shape)
        vectors = Vectors(self.vectors.users[users], self.vectors.items)
        return top_n(vectors, union(excluded, listed), n, None, np.flatnonzero(~is_allowed), device)


def before_rescoring(scores: Rescored | _Model) -> Vectors | _Model:
    """Return the model's own scores, which are these unless some have been replaced."""
    return scores.vectors if isinstance(scores, Rescored) else scores


def scores_of_entries(scores: Vectors | Rescored, users: Ints, pairs: Sparse) -> Floats:
    """Score the stored entries of a matrix that has a row for each of these users."""
    if isinstance(scores, Vectors):
        return dots(pairs, scores.users[users], scores.items)
    of_vectors = scores_of_entries(scores.vectors, users, pairs)
    return scores.overriding(users, pairs.indptr, pairs.indices, of_vectors)
