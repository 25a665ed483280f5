"""Why each entry is in a list."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from stepout.arrays import Bools, Ints
from stepout.data.known import padded
from stepout.kernels.neighbours import friends_with, nearest_owned
from stepout.kernels.search import Rows
from stepout.ranking.live import LiveRanker, People, Ranked
from stepout.ranking.rows import taken
from stepout.runs.catalogue import Catalogue
from stepout.runs.live import communities_of
from stepout.serving.contents import Contents
from stepout.serving.graph import friends_of, items_of

_OWN_ITEMS = 3


class Reasons(NamedTuple):
    """Each array is users × n."""

    goes_with: Ints
    """Each entry has a few of its user's own items, padded with -1."""
    friends: Ints
    outside: Bools
    reranked: Bools

    def among(self, is_known: Bools) -> "Reasons":
        """Make room for the unknown users, whose entries have no reasons."""
        return Reasons(padded(self[0], is_known, -1), *(padded(x, is_known) for x in self[1:]))

    def columns(self, entries: tuple[Ints, ...], catalogue: Catalogue) -> dict[str, pl.Series]:
        own = self.goes_with[entries]
        ids, ends = catalogue.items.decode(own[own >= 0]).to_list(), (own >= 0).sum(axis=1).cumsum()
        groups = [ids[start:stop] for start, stop in pairwise([0, *ends.tolist()])]
        rest = {name: pl.Series(getattr(self, name)[entries]) for name in self._fields[1:]}
        return {"goes_with": pl.Series(groups, dtype=pl.List(pl.String)), **rest}


def reasons_for(
    run: Contents,
    ranker: LiveRanker,
    people: People,
    profile: tuple[Rows, Rows] | None,
    ranked: Ranked,
) -> Reasons:
    """`profile` holds the people's items and friends, where these are not the run's."""
    owned, friends = profile or (
        taken(items_of(run), people.users),
        taken(friends_of(run), people.users),
    )
    labels = run.once(("communities", id(ranker)), lambda: communities_of(ranker.rule, run.folder))
    is_placed = np.diff(owned.starts) + np.diff(friends.starts) > 0
    lists, homes = ranked.items, np.where(is_placed, labels[people.likes], -1)[:, None]
    theirs = labels[len(run.catalogue.users) :][lists]
    return Reasons(
        nearest_owned(lists, owned, ranker.vectors.items, _OWN_ITEMS),
        friends_with(lists, friends, items_of(run)),
        (homes != theirs) & (homes >= 0) & (theirs >= 0),
        ranked.reranked,
    )
