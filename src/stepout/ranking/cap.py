"""The exposure cap: a price on each over-shown item, raised until the cap holds."""

from itertools import count
from typing import NamedTuple

import numpy as np
from numba import get_num_threads

from stepout.arrays import Floats, Ints, Sparse
from stepout.kernels.rationing import over_capacity, pick
from stepout.kernels.threads import in_parallel
from stepout.ranking.lists import Lists

_PRICE_ROUNDS = 8
_NUDGE = 1e-3
_USERS_FOR_A_THREAD = 2000


class Picks(NamedTuple):
    """Each array is users × n, best first. An empty place has the position and the item -1."""

    positions: Ints
    """The picks are stored at these positions among the candidates."""
    items: Ints
    margins: Floats
    """Each pick is worth so much more than its user's best candidate that was not picked."""


def best_at_prices(pairs: Sparse, utility: Floats, prices: Floats, n: int) -> Picks:
    """Pick each user's n best candidates by utility less price. A utility of -∞ is never picked."""
    shape = pairs.shape[0], n
    picks = Picks(np.empty(shape, np.int64), np.empty(shape, np.int32), np.empty(shape, np.float32))
    _pick_again(np.arange(shape[0]), picks, pairs, utility, prices)
    return picks


def _pick_again(users: Ints, picks: Picks, pairs: Sparse, utility: Floats, prices: Floats) -> None:
    """Fill these users' rows anew. Each thread gets one share of them, for a user takes little."""
    shares = np.array_split(users, min(get_num_threads(), 1 + len(users) // _USERS_FOR_A_THREAD))
    candidates = pairs.indptr, pairs.indices, utility
    in_parallel(lambda share: pick(*candidates, prices, share, *picks), shares)


def best_under_cap(
    pairs: Sparse, utility: Floats, n: int, capacity: Ints, rounds: int = _PRICE_ROUNDS
) -> tuple[Ints, Floats]:
    """Pick each user's n best candidates, with no item going to more users than its capacity.

    Returns the picks' positions, and the items' prices. Each round raises an over-shown item's
    price by just enough to turn away the users who would miss it least. Prices only approach the
    cap, so in the end those users lose the item outright. One who has no other candidate then gets
    a shorter list.
    """
    prices, utility = np.zeros(pairs.shape[1], np.float32), utility.copy()
    picks = best_at_prices(pairs, utility, prices, n)
    for round_ in count():
        losers, rises = over_capacity(picks.items, picks.margins, capacity)
        if len(losers) == 0:
            break
        lost, moved = picks.positions.ravel()[losers], np.zeros(pairs.shape[0], bool)
        if round_ < rounds:
            dearer = np.bincount(pairs.indices[lost], minlength=len(prices)) > 0
            prices[dearer] += np.where(np.isfinite(rises), rises, 0)[dearer] + _NUDGE
            moved[np.flatnonzero(dearer[picks.items]) // n] = True
        else:
            utility[lost] = -np.inf
            moved[losers // n] = True
        _pick_again(np.flatnonzero(moved), picks, pairs, utility, prices)
    return picks.positions, prices


def share_out(scores: Floats, capacity: Ints, excluded_pairs: Sparse, users: Ints, n: int) -> Lists:
    """Give `users`, who all score the items alike, their n best that have `capacity` left."""
    by_item = excluded_pairs[users].tocsc()
    items, sizes = np.full((len(users), n), -1, np.int32), np.zeros(len(users), int)
    order = np.argsort(-scores, stable=True)
    for item in order[capacity[order] > 0]:
        if not (wanting := sizes < n).any():
            break
        wanting[by_item.indices[by_item.indptr[item] : by_item.indptr[item + 1]]] = False
        waiting = np.flatnonzero(wanting)
        # The shortest lists go first, so that nobody is left waiting for the last items.
        takers = waiting[np.argsort(sizes[waiting], stable=True)[: capacity[item]]]
        items[takers, sizes[takers]] = item
        sizes[takers] += 1
    given = items[items >= 0]
    return Lists.ranking(users.astype(np.int32).repeat(sizes), given, scores[given])
