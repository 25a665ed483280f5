"""Ranking on request: any users, known or not, at any length and under any filter."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stepout.arrays import Bools, Floats, Ints
from stepout.blending.blend import CANDIDATES, Blend, Signals
from stepout.kernels.paging import Heads, Page, StoredRule, fill_lists
from stepout.kernels.search import Search, best_of_rows, close_items, close_pairs
from stepout.kernels.signals import Profiles
from stepout.kernels.walks import Rows
from stepout.models.vectors import Vectors
from stepout.ranking.blended import bounds_of
from stepout.ranking.index import ItemIndex
from stepout.ranking.lists import Lists
from stepout.ranking.rescored import Rescored
from stepout.ranking.scores import Scores

# Under this share of the items, their vectors are read sooner than the bytes of all.
_FEW = 0.05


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

    vectors: Vectors
    """Another system's candidates have vectors without width."""
    heads: Heads
    """Every known user has a row."""
    rule: StoredRule

    @classmethod
    def of(cls, scores: Scores, rule: StoredRule) -> "LiveRanker":
        count = len(rule.user_terms)
        if isinstance(scores, Lists):
            vectors = Vectors(rule.user_terms[:, :0], rule.item_terms[:, :0])
            starts = np.searchsorted(scores.users, np.arange(count + 1)).astype(np.int32)
            listed = Rows(starts, scores.items.astype(np.int32), scores.scores)
            heads = Heads(listed, np.full(count, np.nan, np.float32))
        elif isinstance(scores, Rescored):
            vectors, heads = scores.vectors, Heads(scores.candidates, scores.bounds)
        else:
            vectors, heads = scores, _no_heads(count)
        sides = (np.ascontiguousarray(side, np.float32) for side in (vectors.users, vectors.items))
        return cls(Vectors(*sides), heads, rule)

    @property
    def has_vectors(self) -> bool:
        return bool(self.vectors.items.shape[1])

    @cached_property
    def index(self) -> ItemIndex:
        return ItemIndex(self.vectors.items)

    @cached_property
    def _index_of_offers(self) -> ItemIndex:
        return ItemIndex(self.vectors.items, np.unique(self.rule.offer_items))

    def rank_known(self, people: People, n: int, is_open: Bools | None) -> Ranked:
        """Return each one's list of n, among the items that the mask marks.

        Stored candidates are often enough, and then only the offered items need the vectors.
        """
        heads = Heads(self.heads.rows.take(people.users), self.heads.bounds[people.users])
        if is_open is not None and np.count_nonzero(is_open) < _FEW * len(is_open):
            search = self.index.search_among(people.vectors, is_open.nonzero()[0])
            return self._rank(search, heads, people, n, None)[0]
        index = self._index_of_offers if len(heads.rows.columns) else self.index
        ranked, lacking = self._rank(index.search(people.vectors), heads, people, n, is_open)
        if len(lacking):
            users, likes, vectors, excluded, stored = people
            own = Page(stored.items[lacking], stored.scores[lacking])
            rest = People(
                users[lacking], likes[lacking], vectors[lacking], excluded.take(lacking), own
            )
            heads = Heads(heads.rows.take(lacking), heads.bounds[lacking])
            again = self._rank(self.index.search(rest.vectors), heads, rest, n, is_open)[0]
            for whole, part in zip(ranked, again, strict=True):
                whole[lacking] = part
        return ranked

    def rank_fresh(
        self, people: People, profiles: Profiles, blend: Blend | None, n: int, is_open: Bools | None
    ) -> Ranked:
        """Do the same for people whose candidates are not stored, and so are blended now."""
        search, heads = self.index.search(people.vectors), _no_heads(len(people.users))
        if blend is not None:
            best = _best_of_model(search, profiles)
            found = blend.signals(profiles, people.vectors, best)
            heads = Heads(blend.rescore(found, best), bounds_of(best))
        return self._rank(search, heads, people, n, is_open)[0]

    def signals(self, people: People, profiles: Profiles, blend: Blend) -> Signals:
        """Return the signals by which the blend scores these people's candidates."""
        best = _best_of_model(self.index.search(people.vectors), profiles)
        return blend.signals(profiles, people.vectors, best)

    def _rank(
        self, search: Search, heads: Heads, people: People, n: int, is_open: Bools | None
    ) -> tuple[Ranked, Ints]:
        """Return the lists, and the rows for which a search of some items was not enough."""
        close_pairs(search.rough, people.excluded)
        if is_open is not None:
            close_items(search.rough, is_open)
        items, scores, reranked, lacking = fill_lists(
            search, heads, self.rule, people.users, people.likes, people.stored, n
        )
        return Ranked(items, scores, reranked), lacking


def _best_of_model(search: Search, profiles: Profiles) -> Rows:
    close_pairs(search.rough, profiles.items)
    items, scores = best_of_rows(search, CANDIDATES)
    found, starts = items >= 0, np.zeros(len(items) + 1, np.int32)
    starts[1:] = found.sum(axis=1).cumsum()
    return Rows(starts, items[found], scores[found])


def _no_heads(count: int) -> Heads:
    rows = Rows(np.zeros(count + 1, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))
    return Heads(rows, np.full(count, np.inf, np.float32))
