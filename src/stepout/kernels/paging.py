"""Re-ranking one user's candidates by a stored rule, a page of N at a time.

Like those of `search`, these loops use no thread pool and release the GIL.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from stepout.arrays import Bools, Floats, Ints
from stepout.kernels.caching import CACHE
from stepout.kernels.rationing import DECAY, SPAN
from stepout.kernels.search import CLOSED, Search, best_open
from stepout.kernels.selection import contains
from stepout.kernels.walks import Rows

ANCHORED = 1e6
"""This is more than any other candidate is worth, and finite, so that it can be priced."""
_LAST_RESORT = 1e3


class StoredRule(NamedTuple):
    """A re-ranker's rule, as plain arrays that need neither its goals' code nor the other users.

    A free place goes to the candidate of most relevance + gain + bonus − price.
    """

    page: int
    """This is N, the length of the lists that the rule was made for."""
    keep: int
    candidates: int
    """So many of a user's best items are candidates for the first page."""
    user_terms: Floats
    item_terms: Floats
    """A candidate's gain is the dot product of its user's terms and its item's."""
    user_communities: Ints
    item_communities: Ints
    bonuses: Floats
    """Each user adds so much to a candidate that crosses communities."""
    anchors: Ints
    prices: Floats
    keep_prices: Floats
    full: Bools
    """These items have reached the cap in the stored lists."""
    offered: Bools
    """This is users × offers, and tells who gets further candidates from each offer."""
    offer_starts: Ints
    offer_items: Ints
    """Each offer's items ascend."""
    offer_counts: Ints
    """A user gets so many of each offer's items."""


class Heads(NamedTuple):
    """Some items have scores of their own, such as the blend's. The others have the model's."""

    rows: Rows
    """Each row's items come best first."""
    bounds: Floats
    """No other item scores above a row's bound. NaN means that the others have no score."""


class Page(NamedTuple):
    """Each array has an entry for each place of some lists. An empty place has the item -1."""

    items: Ints
    scores: Floats


@njit(cache=CACHE)
def _best(
    search: Search, heads: Heads, row: int, among: Ints, n: int, pool: Page, size: int
) -> int:
    """Append a row's n best open items `among` these, or among all, and return the new size.

    That is -1 if the search lacks the scores that it would take.
    """
    head, bound, end, stop = heads.rows, heads.bounds[row], size, size + n
    for k in range(head.starts[row], head.starts[row + 1]):
        item = head.columns[k]
        if end == stop or search.rough[row, item] == CLOSED:
            continue
        if len(among) == 0 or contains(among, 0, len(among), item):
            pool.items[end], pool.scores[end], end = item, head.values[k], end + 1
    if np.isnan(bound) or n == 0 or (end == stop and pool.scores[end - 1] >= bound):
        return end
    if len(among) == 0 and not search.is_whole:
        return -1
    items, scores = best_open(search, row, among, n)
    ours, theirs = end - 1, len(items) - 1
    for at in range(end + len(items) - 1, size - 1, -1):  # a merge from the back
        if theirs < 0 or (ours >= size and pool.scores[ours] < scores[theirs]):
            item, score, ours = pool.items[ours], pool.scores[ours], ours - 1
        else:
            item, score, theirs = items[theirs], scores[theirs], theirs - 1
        if at < stop:
            pool.items[at], pool.scores[at] = item, score
    return min(end + len(items), stop)


@njit(cache=CACHE)
def _candidates(
    search: Search, heads: Heads, rule: StoredRule, row: int, like: int, further: int
) -> tuple[Page, Ints, int]:
    """Return a row's candidates, their ranks, and how many of them the first page may use.

    Its best items come first, then the offered ones, and then `further` of its next best. The
    count is -1 if the search lacks the scores that this would take.
    """
    room, rough = rule.candidates + further, search.rough[row]
    for count in rule.offer_counts:
        room += count
    pool = Page(np.empty(room, np.int32), np.empty(room))
    ranks, everything = np.empty(room, np.int32), np.empty(0, np.int32)
    for item in heads.rows.columns[heads.rows.starts[row] : heads.rows.starts[row + 1]]:
        if rough[item] != CLOSED:
            rough[item] = np.nan  # it is open, and the model's score does not count
    zero: Any = np.int64(0)  # a literal would have numba compile the callee once more
    best = end = _best(search, heads, row, everything, rule.candidates, pool, zero)
    if best < 0:
        return pool, ranks, -1
    for k in range(best):
        rough[pool.items[k]], ranks[k] = CLOSED, k + 1
    for offer in range(len(rule.offer_counts)):
        among = rule.offer_items[rule.offer_starts[offer] : rule.offer_starts[offer + 1]]
        if rule.offered[like, offer] and len(among):
            end = _best(search, heads, row, among, zero + rule.offer_counts[offer], pool, end)
    size = best
    for k in range(best, end):  # an insertion sort that drops the repeats
        item, score, at = pool.items[k], pool.scores[k], size
        if rough[item] != CLOSED:
            while at > best and pool.scores[at - 1] < score:
                pool.items[at], pool.scores[at] = pool.items[at - 1], pool.scores[at - 1]
                at -= 1
            pool.items[at], pool.scores[at], rough[item], size = item, score, CLOSED, size + 1
    for k in range(best, size):
        # Down a list, the score falls about in step with the log of the rank.
        last, earlier = pool.scores[best - 1], pool.scores[best // SPAN]
        spans = min(max((last - pool.scores[k]) / max(earlier - last, 1e-6), 0.0), 9.0)
        ranks[k] = min((k + 1) * SPAN**spans, len(rule.prices))
    end = _best(search, heads, row, everything, further, pool, size)
    for k in range(size, end):
        ranks[k] = best + 1 + k - size
    return Page(pool.items[:end], pool.scores[:end]), ranks[:end], size if end >= 0 else -1


@njit(cache=CACHE)
def _worth(
    rule: StoredRule, items: Ints, ranks: Ints, user: int, like: int
) -> tuple[Floats, Floats]:
    """Return each candidate's relevance, and what it is worth in a free place, less its price."""
    relevance, worth = np.empty(len(items)), np.empty(len(items))
    home = rule.user_communities[like]
    for k, item in enumerate(items):
        total = relevance[k] = np.float32(ranks[k] ** -DECAY)
        for j in range(rule.user_terms.shape[1]):
            total += rule.user_terms[like, j] * rule.item_terms[item, j]
        if home >= 0 and rule.item_communities[item] >= 0 and rule.item_communities[item] != home:
            total += rule.bonuses[like]
        is_anchored = user >= 0 and rule.anchors[item] == user
        worth[k] = (ANCHORED if is_anchored else total) - rule.prices[item]
    return relevance, worth


@njit(cache=CACHE)
def _most(values: Floats, waiting: Ints, count: int) -> int:
    """Return which of the first `count` waiting candidates has most. Of equals the earlier wins."""
    best = 0
    for k in range(1, count):
        value, most = values[waiting[k]], values[waiting[best]]
        if value > most or (value == most and waiting[k] < waiting[best]):
            best = k
    return best


@njit(cache=CACHE)
def _fill(
    rule: StoredRule,
    pool: Page,
    ranks: Ints,
    first: int,
    user: int,
    like: int,
    stored: Page,
    is_whole: bool,
    out: Page,
    out_ranks: Ints,
) -> None:
    """Fill one list from its candidates. The `stored` entries stay on its first page."""
    relevance, worth = _worth(rule, pool.items, ranks, user, like)
    for k, item in enumerate(pool.items):
        relevance[k] -= rule.keep_prices[item]
    positions = np.empty(len(out.items), np.int64)
    is_listed, size = np.zeros(len(ranks), np.bool_), len(stored.items)
    for at in range(size):
        out.items[at], out.scores[at] = stored.items[at], stored.scores[at]
        positions[at], out_ranks[at] = len(ranks), len(rule.prices)
        for k in range(len(ranks)):
            if pool.items[k] == stored.items[at]:
                is_listed[k], positions[at], out_ranks[at] = True, k, ranks[k]
    waiting, entered = np.empty(len(ranks), np.int64), 0
    count: Any = np.int64(0)
    for start in range(0, len(out.items), rule.page):
        while entered < min(first + start, len(ranks)):
            waiting[count], count, entered = entered, count + 1, entered + 1
        # A price only just keeps an item off the first page, and the second would take it at once.
        if start == rule.page:
            for k, item in enumerate(pool.items):
                relevance[k] -= rule.prices[item] + _LAST_RESORT * rule.full[item]
                worth[k] -= _LAST_RESORT * rule.full[item]
        turn, settled = 0, size if is_whole else start
        while size < start + rule.page and count:
            at = _most(relevance if turn < rule.keep else worth, waiting, count)
            k, count, turn = waiting[at], count - 1, turn + 1
            waiting[at] = waiting[count]
            if is_listed[k]:
                turn -= start > 0
                continue
            at, score = size, pool.scores[k]
            while at > settled and (
                out.scores[at - 1] < score
                or (out.scores[at - 1] == score and positions[at - 1] > k)
            ):
                out.items[at], out.scores[at] = out.items[at - 1], out.scores[at - 1]
                out_ranks[at], positions[at] = out_ranks[at - 1], positions[at - 1]
                at -= 1
            out.items[at], out.scores[at] = pool.items[k], score
            out_ranks[at], positions[at], size = ranks[k], k, size + 1


@njit(nogil=True, cache=CACHE)
def _fill_lists(
    search: Search,
    heads: Heads,
    rule: StoredRule,
    users: Ints,
    likes: Ints,
    stored: Page,
    lists: Page,
    plain_ranks: Ints,
    is_lacking: Bools,
) -> None:
    staying = Page(np.empty(rule.page, np.int32), np.empty(rule.page))
    further = lists.items.shape[1] - rule.page
    for row in range(len(users)):
        count = lost = 0
        for k, item in enumerate(stored.items[row]):
            if item >= 0 and search.rough[row, item] == CLOSED:
                lost += 1
            elif item >= 0:
                staying.items[count], staying.scores[count] = item, stored.scores[row, k]
                count += 1
        pool, ranks, first = _candidates(search, heads, rule, row, likes[row], further)
        is_lacking[row] = first < 0
        if first >= 0:
            own, user = Page(staying.items[:count], staying.scores[:count]), users[row]
            out = Page(lists.items[row], lists.scores[row])
            _fill(rule, pool, ranks, first, user, likes[row], own, lost == 0, out, plain_ranks[row])


def fill_lists(
    search: Search, heads: Heads, rule: StoredRule, users: Ints, likes: Ints, stored: Page, n: int
) -> tuple[Ints, Floats, Bools, Ints]:
    """Return the items and scores of each row's n entries, and which came from a later page.

    Row k is the user users[k], or a newcomer if that is -1, and has the rule's numbers for the user
    likes[k]. Its `stored` entries stay, as far as they are open. The pages do not depend on n, so a
    shorter list is the start of a longer one. This uses up the search's rough scores. The last
    result holds the rows that stay empty, because they need a search of all the items.
    """
    # Another system's scores may need double precision, and one compiled loop serves all.
    starts, columns, values = heads.rows
    heads = Heads(Rows(starts, columns, values.astype(float)), heads.bounds)
    stored = Page(stored.items, stored.scores.astype(float))
    shape = len(users), n + -n % rule.page
    lists = Page(np.full(shape, -1, np.int32), np.zeros(shape))
    plain_ranks, is_lacking = np.zeros(shape, np.int32), np.empty(len(users), bool)
    _fill_lists(search, heads, rule, users, likes, stored, lists, plain_ranks, is_lacking)
    is_early = plain_ranks[:, :n] > (np.arange(n) // rule.page + 1) * rule.page
    items, scores = lists.items[:, :n].copy(), lists.scores[:, :n].astype(values.dtype)
    return items, scores, is_early, is_lacking.nonzero()[0]
