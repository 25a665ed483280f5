"""Each user's scored candidates, from which a re-ranker picks."""

from dataclasses import dataclass

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import pattern, union
from stepout.models.vectors import Vectors
from stepout.ranking.lists import Lists
from stepout.ranking.top_n import top_n

# The chance of a hit falls about so with a candidate's rank. Re-ranking by it did as well on
# validation as by softmax probabilities, and it holds for scores on any scale.
_DECAY = 0.5
_SPAN = 10


@dataclass(frozen=True)
class Candidates:
    pairs: Sparse
    """users × items. A user's candidates are stored best first."""
    scores: Floats
    relevance: Floats

    @classmethod
    def of(cls, lists: Lists, shape: tuple[int, int]) -> "Candidates":
        """`lists` is in the order of the users."""
        starts = np.searchsorted(lists.users, np.arange(shape[0] + 1)).astype(np.int32)
        pairs = pattern(starts, lists.items.astype(np.int32, copy=False), shape)
        return cls(pairs, lists.scores, lists.ranks.astype(np.float32) ** -_DECAY)

    def lists(self, picks: Ints) -> Lists:
        """`picks` is users × n of positions, or -1. The model's score orders each list."""
        positions = np.sort(picks[picks >= 0])
        users = np.nonzero(picks >= 0)[0].astype(np.int32)
        return Lists.ranking(users, self.pairs.indices[positions], self.scores[positions])


def with_hubs(lists: Lists, vectors: Vectors, barred: Sparse, hubs: Ints) -> Lists:
    """Each user's list, and after it the hubs that it lacks.

    The items that would spread news best are often far from a user's taste.
    """
    others = np.setdiff1d(np.arange(barred.shape[1]), hubs)
    listed = lists.where(np.isin(lists.items, hubs)).matrix(barred.shape)
    users = np.flatnonzero(np.bincount(lists.users))
    extra = top_n(vectors, union(barred, listed), max(len(hubs), 1), users, closed=others)
    ends = np.searchsorted(lists.users, extra.users, side="right")
    # Down a list, the score falls about in step with the log of the rank. That gives a hub's rank.
    sizes = ends - np.searchsorted(lists.users, extra.users)
    last, earlier = lists.scores[ends - 1], lists.scores[ends - sizes + sizes // _SPAN]
    spans = ((last - extra.scores) / np.maximum(earlier - last, 1e-6)).clip(0, 9)
    ranks = np.minimum((sizes + extra.ranks) * _SPAN**spans, barred.shape[1])
    return Lists(
        np.insert(lists.users, ends, extra.users),
        np.insert(lists.items, ends, extra.items),
        np.insert(lists.ranks, ends, ranks),
        np.insert(lists.scores, ends, extra.scores),
    )
