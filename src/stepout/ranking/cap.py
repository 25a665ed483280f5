"""The exposure cap: a price on each over-shown item, raised until the cap holds."""

from itertools import count
from typing import NamedTuple

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.kernels.rationing import pick, turn_away
from stepout.ranking.lists import Lists

_PRICE_ROUNDS = 8
_NUDGE = 1e-3


class Rationed(NamedTuple):
    picks: Ints
    """users × n positions among the candidates, or -1."""
    prices: Floats


def best_at(pairs: Sparse, utility: Floats, prices: Floats, n: int) -> tuple[Ints, Ints, Floats]:
    """Every user's picks at these prices, their items, and their margins."""
    users = np.arange(pairs.shape[0])
    picks, shown = np.empty((len(users), n), np.int64), np.empty((len(users), n), np.int32)
    margins = np.empty(picks.shape, np.float32)
    pick(pairs.indptr, pairs.indices, utility, prices, users, picks, shown, margins)
    return picks, shown, margins


def deal_out(scores: Floats, room: Ints, barred: Sparse, users: Ints, n: int) -> Lists:
    """Give `users`, who all score the items alike, their n best that have `room` for one more."""
    barred_for = barred[users].tocsc()
    items, sizes = np.full((len(users), n), -1, np.int32), np.zeros(len(users), int)
    order = np.argsort(-scores, stable=True)
    for item in order[room[order] > 0]:
        if not (wanting := sizes < n).any():
            break
        wanting[barred_for.indices[barred_for.indptr[item] : barred_for.indptr[item + 1]]] = False
        waiting = np.flatnonzero(wanting)
        # The shortest lists go first, so that nobody is left waiting for the last items.
        takers = waiting[np.argsort(sizes[waiting], stable=True)[: room[item]]]
        items[takers, sizes[takers]] = item
        sizes[takers] += 1
    dealt = items[items >= 0]
    return Lists.ranking(users.astype(np.int32).repeat(sizes), dealt, scores[dealt])


def ration(pairs: Sparse, utility: Floats, n: int, most: int) -> Rationed:
    """Each user's n best candidates, with no item going to more than `most` users.

    Each round raises an over-shown item's price by just enough to turn away the users who would
    miss it least. Prices only approach the cap, so in the end those users lose the item outright.
    One who has no other candidate then gets a shorter list.
    """
    prices, utility = np.zeros(pairs.shape[1], np.float32), utility.copy()
    picks, shown, margins = best_at(pairs, utility, prices, n)
    for round_ in count():
        losers, rises = turn_away(shown, margins, len(prices), most)
        if len(losers) == 0:
            break
        lost, moved = picks.ravel()[losers], np.zeros(len(picks), bool)
        if round_ < _PRICE_ROUNDS:
            dearer = np.bincount(pairs.indices[lost], minlength=len(prices)) > 0
            prices[dearer] += np.where(np.isfinite(rises), rises, 0)[dearer] + _NUDGE
            moved[np.flatnonzero(dearer[shown]) // n] = True
        else:
            utility[lost] = -np.inf
            moved[losers // n] = True
        users = np.flatnonzero(moved)
        pick(pairs.indptr, pairs.indices, utility, prices, users, picks, shown, margins)
    return Rationed(picks, prices)
