"""Ranking on request: any users, known or not, at any length and under any filter."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from stepout.arrays import Bools, Floats, Ints
from stepout.kernels.paging import Heads, Page, StoredRule, fill_lists
from stepout.kernels.search import Rows, close_items, close_pairs
from stepout.models.vectors import Vectors
from stepout.ranking.index import ItemIndex
from stepout.ranking.lists import Lists
from stepout.ranking.scores import Scores


class People(NamedTuple):
    """These are some users to rank for. Each has a row in every array."""

    users: Ints
    """This is their number in the run, or -1."""
    likes: Ints
    """They take the rule's numbers of this known user."""
    vectors: Floats
    excluded: Rows
    stored: Page
    """These entries stay in their lists, as far as the filter lets them."""


class Ranked(NamedTuple):
    """Each array is people × n. An empty place has the item -1."""

    items: Ints
    scores: Floats
    reranked: Bools
    """Without the re-ranker, this entry would be on a later page."""


@dataclass(frozen=True)
class LiveRanker:
    """This takes the way of every list: from scores to candidates, and then by the rule."""

    scores: Scores
    vectors: Vectors
    """Another system's candidates have vectors without width."""
    index: ItemIndex
    rule: StoredRule

    @classmethod
    def of(cls, scores: Scores, rule: StoredRule) -> "LiveRanker":
        if isinstance(scores, Lists):
            vectors = Vectors(rule.user_terms[:, :0].copy(), rule.item_terms[:, :0].copy())
        else:
            sides = scores.users, scores.items
            vectors = Vectors(*(np.ascontiguousarray(side, np.float32) for side in sides))
        return cls(scores, vectors, ItemIndex(vectors.items), rule)

    def rank(self, people: People, n: int, is_open: Bools | None) -> Ranked:
        """Return each one's list of n, among the items that the mask marks."""
        search, heads = self.index.search(people.vectors), self._heads(people)
        close_pairs(search.rough, people.excluded)
        if is_open is not None:
            close_items(search.rough, is_open)
        return Ranked(
            *fill_lists(search, heads, self.rule, people.users, people.likes, people.stored, n)
        )

    def _heads(self, people: People) -> Heads:
        count = len(people.users)
        if isinstance(self.scores, Lists):
            own = self.scores.of_users(people.users)
            first, stop = (self.scores.users.searchsorted(people.users, side) for side in _SIDES)
            starts = np.append(0, (stop - first).cumsum()).astype(np.int32)
            scores, nothing_follows = own.scores.astype(np.float32), np.full(count, np.nan, "f4")
            return Heads(starts, own.items.astype(np.int32), scores, nothing_follows)
        no_items, no_scores = np.zeros(0, np.int32), np.zeros(0, np.float32)
        return Heads(np.zeros(count + 1, np.int32), no_items, no_scores, np.zeros(count, "f4"))


_SIDES: tuple[Literal["left", "right"], ...] = "left", "right"
