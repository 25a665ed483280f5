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
from stepout.ranking.blended import as_rows, bounds_of, without_width
from stepout.ranking.index import ItemIndex
from stepout.ranking.lists import Lists
from stepout.ranking.rescored import Rescored
from stepout.ranking.scores import Scores, scores_of_pairs

# If a filter leaves less than this share of the items, scoring just those beats the index.
_FEW = 0.05


class People(NamedTuple):
    """These are some users to rank for. Each has a row in every array."""

    users: Ints
    """This is their number in the run, or -1."""
    lookalikes: Ints
    """The re-ranker treats them as it does this known user. A known user is their own."""
    vectors: Floats
    excluded: Rows
    stored: Page
    """These entries stay in their lists, as far as the filter lets them."""

    def take(self, rows: Ints) -> "People":
        users, lookalikes, vectors, excluded, stored = self
        page = Page(stored.items[rows], stored.scores[rows])
        return People(users[rows], lookalikes[rows], vectors[rows], excluded.take(rows), page)


class Ranked(NamedTuple):
    """Each array is people × n. An empty place has the item -1."""

    items: Ints
    scores: Floats
    reranked: Bools
    """Without the re-ranker, this entry would be on a later page."""


@dataclass(frozen=True)
class LiveRanker:
    """This ranks as a run does: it finds the candidates, and re-ranks them by the stored rule."""

    vectors: Vectors
    """Another system's candidates have vectors without width."""
    heads: Heads
    """Every known user has a row."""
    rule: StoredRule
    given: Lists | None = None
    """These are another system's candidates, whose scores may have more digits than float32."""

    @classmethod
    def of(cls, scores: Scores, rule: StoredRule) -> "LiveRanker":
        count = len(rule.user_terms)
        if isinstance(scores, Lists):
            vectors = without_width(count, len(rule.item_terms))
            heads = Heads(as_rows(scores, count), np.full(count, np.nan, np.float32))
        elif isinstance(scores, Rescored):
            vectors, heads = scores.vectors, Heads(scores.candidates, scores.bounds)
        else:
            vectors, heads = scores, _no_heads(count)
        sides = (np.ascontiguousarray(side, np.float32) for side in (vectors.users, vectors.items))
        return cls(Vectors(*sides), heads, rule, scores if isinstance(scores, Lists) else None)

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
        heads = _heads_of(self.heads, people.users)
        if is_open is not None and np.count_nonzero(is_open) < _FEW * len(is_open):
            search = self.index.search_among(people.vectors, is_open.nonzero()[0])
            return self._rank(search, heads, people, n, None)[0]
        index = self._index_of_offers if len(heads.rows.columns) else self.index
        ranked, lacking = self._rank(index.search(people.vectors), heads, people, n, is_open)
        if len(lacking):
            rest, heads = people.take(lacking), _heads_of(heads, lacking)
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
            search, heads, self.rule, people.users, people.lookalikes, people.stored, n
        )
        if self.given is not None:
            scores = self._given_scores(self.given, people.users, items)
        return Ranked(items, scores, reranked), lacking

    def _given_scores(self, given: Lists, users: Ints, items: Ints) -> Floats:
        scores, filled = np.zeros(items.shape, given.scores.dtype), items >= 0
        own = given.of_users(np.unique(users).astype(given.users.dtype))
        shape = len(self.vectors.users), len(self.vectors.items)
        scores[filled] = scores_of_pairs(own, users[filled.nonzero()[0]], items[filled], shape)
        return scores


def _best_of_model(search: Search, profiles: Profiles) -> Rows:
    close_pairs(search.rough, profiles.items)
    items, scores = best_of_rows(search, CANDIDATES)
    found, starts = items >= 0, np.zeros(len(items) + 1, np.int32)
    starts[1:] = found.sum(axis=1).cumsum()
    return Rows(starts, items[found], scores[found])


def _no_heads(count: int) -> Heads:
    return Heads(Rows.empty(count), np.full(count, np.inf, np.float32))


def _heads_of(heads: Heads, rows: Ints) -> Heads:
    return Heads(heads.rows.take(rows), heads.bounds[rows])
