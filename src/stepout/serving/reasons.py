"""Why each entry is in a list."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from stepout.arrays import Bools, Floats, Ints
from stepout.blending.blend import Blend, Signals
from stepout.data.known import padded
from stepout.kernels.neighbours import friends_with, linked_owned, nearest_owned
from stepout.kernels.signals import SIGNALS, Profiles
from stepout.ranking.blended import best_of_model
from stepout.ranking.live import LiveRanker, People, Ranked
from stepout.runs.catalogue import Catalogue
from stepout.runs.interactions import load_interactions
from stepout.runs.live import communities_of
from stepout.runs.scoring import served_model
from stepout.serving.contents import Contents
from stepout.serving.profiles import items_of, served_blend

_MOST_REASONS = 3
# These signals compare an entry with its user's own items: by their vectors, by kNN and by EASE.
_COMPARISONS = (("model", "nearest_own_item", "near_own_items"), ("knn", "close_knn"), ("ease",))
_COLUMNS = [[SIGNALS.index(name) for name in names] for names in _COMPARISONS]


class Reasons(NamedTuple):
    """Each array is users × n. The first two have a few numbers for each entry, padded with -1."""

    signals: Ints
    goes_with: Ints
    friends: Ints
    outside: Bools
    reranked: Bools

    def among(self, is_known: Bools) -> "Reasons":
        """Make room for the unknown users, whose entries have no reason but their popularity."""
        signals, goes_with = (padded(part, is_known, -1) for part in self[:2])
        signals[~is_known, :, 0] = SIGNALS.index("popularity")
        return Reasons(signals, goes_with, *(padded(part, is_known) for part in self[2:]))

    def columns(self, entries: tuple[Ints, ...], catalogue: Catalogue) -> dict[str, pl.Series]:
        return {
            "signals": _lists_of(pl.Series(SIGNALS), self.signals[entries]),
            "goes_with": _lists_of(catalogue.items.ids, self.goes_with[entries]),
            **{name: pl.Series(getattr(self, name)[entries]) for name in self._fields[2:]},
        }


def _lists_of(names: pl.Series, numbers: Ints) -> pl.Series:
    flat, ends = names[numbers[numbers >= 0]].to_list(), (numbers >= 0).sum(axis=1).cumsum()
    groups = [flat[start:stop] for start, stop in pairwise([0, *ends.tolist()])]
    return pl.Series(groups, dtype=pl.List(pl.String))


def reasons_for(
    run: Contents, ranker: LiveRanker, people: People, profiles: Profiles, ranked: Ranked
) -> Reasons:
    lists, own, blend = ranked.items, profiles.items, served_blend(run)
    lifts = np.zeros((*lists.shape, len(SIGNALS)), np.float32)
    lifts[..., SIGNALS.index("model")] = 1
    goes_with = nearest_owned(lists, own, ranker.vectors.items, _MOST_REASONS)
    if blend is not None:
        _add_lifts(lifts, lists, _signals(run, ranker, people, profiles, blend), blend)
        neighbourhood = blend.neighbourhood
        linked = (
            linked_owned(lists, own, rows, _MOST_REASONS)
            for rows in (neighbourhood.nearest, neighbourhood.ease)
        )
        options = np.stack([goes_with, *linked])
        strengths = np.stack([lifts[..., columns].sum(axis=-1) for columns in _COLUMNS])
        strongest = np.where(options[..., 0] >= 0, strengths, -np.inf).argmax(axis=0)
        goes_with = np.take_along_axis(options, strongest[None, ..., None], axis=0)[0]
    signals = np.argsort(-lifts, stable=True)[..., :_MOST_REASONS]
    signals[np.take_along_axis(lifts, signals, axis=-1) <= 0] = -1

    labels = run.once("communities", lambda: communities_of(ranker.rule, run.folder))
    is_placed = np.diff(own.starts) + np.diff(profiles.friends.starts) > 0
    homes = np.where(is_placed, labels[people.lookalikes], -1)[:, None]
    item_homes = labels[len(run.catalogue.users) :][lists]
    outside = (homes != item_homes) & (homes >= 0) & (item_homes >= 0)
    friends = friends_with(lists, profiles.friends, items_of(run))
    return Reasons(signals, goes_with, friends, outside, ranked.reranked)


def _signals(
    run: Contents, ranker: LiveRanker, people: People, profiles: Profiles, blend: Blend
) -> Signals:
    if ranker.has_vectors:
        return ranker.signals(people, profiles, blend)
    folder = run.folder
    best = run.once(
        "given", lambda: best_of_model(served_model(folder), load_interactions(folder), "cpu")
    )
    return blend.of_known(people.users, best.take(people.users))


def _add_lifts(lifts: Floats, lists: Ints, found: Signals, blend: Blend) -> None:
    """Write what each signal adds to the entries that the blend scored, beyond a mean candidate."""
    contributions = found.contributions(blend.weights)
    for row, (start, stop) in enumerate(pairwise(found.starts)):
        own = contributions[:, start:stop]
        places, at = (lists[row, :, None] == found.items[start:stop]).nonzero()
        lifts[row, places] = own[:, at].T - own.sum(axis=1) / max(stop - start, 1)
