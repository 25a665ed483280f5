"""Recommendation lists over dense ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from stepout.arrays import Bools, Floats, Ints, Sparse
from stepout.data.network import indicator

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Lists:
    """Each array has one entry per recommendation. A user's entries are together, best first."""

    users: Ints
    items: Ints
    ranks: Ints
    """They count from 1."""
    scores: Floats

    @classmethod
    def ranking(cls, users: Ints, items: Ints, scores: Floats) -> "Lists":
        """Give ranks to entries that are in order already."""
        is_first = np.ones(len(users), bool)
        is_first[1:] = users[1:] != users[:-1]
        starts = np.flatnonzero(is_first).astype(np.int32)
        ranks = np.arange(1, len(users) + 1, dtype=np.int32)
        ranks -= starts.repeat(np.diff(starts, append=len(users)))
        return cls(users, items, ranks, scores)

    @classmethod
    def of_rows(cls, users: Ints, items: Ints, scores: Floats) -> "Lists":
        """Read a row of items and one of scores for each user. The item -1 fills a short row."""
        found = items >= 0
        ranks = np.broadcast_to(np.arange(1, items.shape[1] + 1, dtype=np.int32), items.shape)
        owners = users.astype(np.int32).repeat(found.sum(axis=1))
        return cls(owners, items[found], ranks[found], scores[found])

    @classmethod
    def of(cls, table: "pl.DataFrame") -> "Lists":
        """Read a table of user, item and score that is sorted by user, and then best first."""
        users, items, scores = (
            np.array(table[name].to_numpy()) for name in ("user", "item", "score")
        )
        return cls.ranking(users, items, scores)

    @classmethod
    def concatenated(cls, parts: Sequence["Lists"]) -> "Lists":
        """Put the entries of these parts one after the other, as they are."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def followed_by(self, other: "Lists") -> "Lists":
        """Append to each user's list their entries in `other`. Both must be sorted by user."""
        places = np.searchsorted(self.users, other.users, "right") + np.arange(len(other.users))
        is_own = np.ones(len(self.users) + len(places), bool)
        is_own[places] = False
        merged = []
        for own, others in zip(vars(self).values(), vars(other).values(), strict=True):
            merged.append(both := np.empty(len(is_own), own.dtype))
            both[is_own], both[places] = own, others
        return Lists(*merged)

    def matrix(self, shape: tuple[int, int]) -> Sparse:
        """Return the users × items matrix with a 1 for each entry."""
        return indicator(self.users, self.items, shape)

    def among(self, pairs: Sparse) -> Bools:
        """Tell for each entry whether this users × items matrix has it."""
        return pairs[self.users, self.items] > 0 if len(self.users) else np.zeros(0, bool)

    def where(self, kept: Bools | Ints) -> "Lists":
        """Return these entries, ranked anew."""
        return self.ranking(self.users[kept], self.items[kept], self.scores[kept])

    def cut(self, n: int) -> "Lists":
        """Return the first n entries of each list."""
        kept = self.ranks <= n
        return self if kept.all() else Lists(*(array[kept] for array in vars(self).values()))

    def of_users(self, users: Ints) -> "Lists":
        """Return these users' lists, in their order. The lists must be sorted by user."""
        starts, stops = (np.searchsorted(self.users, users, side) for side in ("left", "right"))
        sizes = stops - starts
        return self.where(np.arange(sizes.sum()) + (stops - sizes.cumsum()).repeat(sizes))
