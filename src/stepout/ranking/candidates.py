"""Each user's scored candidates, from which a re-ranker picks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stepout.arrays import Bools, Floats, Ints, Sparse
from stepout.data.network import indicator, pattern, row_sizes, union
from stepout.kernels.products import dots
from stepout.kernels.rationing import DECAY, SPAN
from stepout.ranking.lists import Lists
from stepout.ranking.scores import Scores, ranked


@dataclass(frozen=True)
class Candidates:
    pairs: Sparse
    """Each row is a user, whose candidate items are stored best first."""
    scores: Floats
    ranks: Ints
    """Each candidate has this rank among all the items that its user could be shown."""
    users: Ints
    """These are the users of the rows."""
    communities: Ints
    """Each user, and then each item, has the label of its community, or -1."""

    @classmethod
    def of(
        cls, lists: Lists, shape: tuple[int, int], communities: Ints, users: Ints | None = None
    ) -> "Candidates":
        """`lists` is in the order of `users`, which ascend and are by default all the users."""
        users = np.arange(shape[0]) if users is None else users
        starts = np.append(np.searchsorted(lists.users, users), len(lists.users)).astype(np.int32)
        pairs = pattern(starts, lists.items.astype(np.int32, copy=False), (len(users), shape[1]))
        return cls(pairs, lists.scores, lists.ranks, users, communities)

    @cached_property
    def relevance(self) -> Floats:
        return self.ranks.astype(np.float32) ** -DECAY

    @cached_property
    def crossing(self) -> Bools:
        """Tell whether each candidate and its user have communities, and not the same one."""
        of_user, of_item = self.of_users(self.communities), self.of_items(self.communities)
        return np.asarray((of_user != of_item) & (of_user >= 0) & (of_item >= 0))

    def of_users(self, of_nodes: NDArray[Any]) -> NDArray[Any]:
        """Look up each candidate's user in an array over the users, then the items."""
        return of_nodes[self.users].repeat(row_sizes(self.pairs), axis=0)

    def of_items(self, of_nodes: NDArray[Any]) -> NDArray[Any]:
        """Look up each candidate's item in an array over the users, then the items."""
        return of_nodes[-self.pairs.shape[1] :].take(self.pairs.indices, axis=0)

    def dots(self, of_nodes: Floats) -> Floats:
        """Multiply each candidate's user's row by its item's. The rows are users, then items."""
        return dots(self.pairs, of_nodes[self.users], of_nodes[-self.pairs.shape[1] :])

    def anchored(self, anchors: Ints) -> Ints:
        """Return the positions of the candidates whose item is anchored to their user."""
        owners = self.users.astype(np.int32).repeat(row_sizes(self.pairs))
        return np.flatnonzero(anchors.take(self.pairs.indices) == owners)

    def first(self, n: int) -> Ints:
        """Return the plain lists: rows × n of positions, or -1."""
        starts = self.pairs.indptr
        picks = starts[:-1, None] + np.arange(n)
        return np.where(picks < starts[1:, None], picks, -1)

    def subset(self, positions: Ints) -> "Candidates":
        """Return the candidates at these positions, which ascend. Every user keeps a row."""
        starts = np.searchsorted(positions, self.pairs.indptr).astype(np.int32)
        pairs = pattern(starts, self.pairs.indices[positions], self.pairs.shape)
        return replace(
            self, pairs=pairs, scores=self.scores[positions], ranks=self.ranks[positions]
        )

    def lists(self, picks: Ints) -> Lists:
        """`picks` is rows × n of positions, or -1. The model's score orders each list."""
        positions = np.sort(picks[picks >= 0])
        users = self.users[np.nonzero(picks >= 0)[0]].astype(np.int32)
        return Lists.ranking(users, self.pairs.indices[positions], self.scores[positions])


class Extras(NamedTuple):
    """Each of these users is offered the `best` few for them among these items."""

    users: Ints
    items: Ints
    best: int


def with_extras(
    lists: Lists,
    model: Scores,
    excluded_pairs: Sparse,
    offers: Sequence[Extras],
    excluded_items: Ints | None = None,
) -> Lists:
    """Add to each user's best items the offered ones that they lack, with estimated ranks.

    The items that would serve a goal best are often far from a user's taste. Nobody gets the
    `excluded_items`.
    """
    extra = _best_offered(lists, model, excluded_pairs, offers, excluded_items)
    if len(extra.users) == 0:
        return lists
    ends = np.searchsorted(lists.users, extra.users, side="right")
    sizes = ends - np.searchsorted(lists.users, extra.users)
    # Down a list, the score falls about in step with the log of the rank.
    last, earlier = lists.scores[ends - 1], lists.scores[ends - sizes + sizes // SPAN]
    spans = ((last - extra.scores) / np.maximum(earlier - last, 1e-6)).clip(0, 9)
    ranks = np.minimum((sizes + extra.ranks) * SPAN**spans, excluded_pairs.shape[1])
    return lists.followed_by(replace(extra, ranks=ranks))


def _best_offered(
    lists: Lists,
    model: Scores,
    excluded_pairs: Sparse,
    offers: Sequence[Extras],
    excluded_items: Ints | None,
) -> Lists:
    """Rank for each user who has a list the best items of their offers that it lacks."""
    n_users, n_items = excluded_pairs.shape
    has_list, is_offered = np.zeros(n_users, bool), np.zeros((len(offers), n_items), bool)
    has_list[lists.users] = True
    for flags, offer in zip(is_offered, offers, strict=True):
        flags[offer.items] = True
    is_offered[:, [] if excluded_items is None else excluded_items] = False
    listed = np.flatnonzero(np.take(is_offered.any(axis=0), lists.items))
    own = indicator(lists.users[listed], lists.items[listed], excluded_pairs.shape)
    taken, found = union(excluded_pairs, own), [lists.where(np.arange(0))]
    for flags, offer in zip(is_offered, offers, strict=True):
        users = np.sort(offer.users[has_list[offer.users]])
        found.append(ranked(model, taken, offer.best, users, np.flatnonzero(~flags)))
    every = Lists.concatenated(found)
    distinct = np.unique(every.users.astype(np.int64) * n_items + every.items, return_index=True)[1]
    return every.where(distinct[np.lexsort((-every.scores[distinct], every.users[distinct]))])
