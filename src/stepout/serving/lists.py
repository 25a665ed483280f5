"""The lists that are ranked on request, for known users, newcomers and unknown ids."""

from functools import lru_cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from stepout.arrays import Bools, Floats, Ints
from stepout.atomic import read_json
from stepout.errors import SettingsError
from stepout.kernels.paging import Page
from stepout.kernels.signals import Profiles
from stepout.kernels.walks import Rows
from stepout.models import baselines
from stepout.ranking.live import LiveRanker, People, Ranked
from stepout.ranking.stored_rule import plain_rule
from stepout.runs.catalogue import as_grid, load_strangers
from stepout.runs.interactions import load_interactions
from stepout.runs.live import load_newcomers, load_rule
from stepout.runs.store import load_matrix, load_reranked
from stepout.serving.blocks import in_search_blocks
from stepout.serving.contents import Contents
from stepout.serving.profiles import NO_ROW, NOBODY, extended, profiles_of, served_blend, with_first
from stepout.serving.reasons import Reasons, reasons_for
from stepout.serving.requests import Request, allowed_items, known_numbers, numbers_of

# Many requests share a filter, such as what is in stock, and its ids take long to look up.
_MASKS = 8

Answer: TypeAlias = tuple[Ints, Floats, Reasons | None]
"""These are the items, the scores and the reasons of users × n entries."""


class _Source(NamedTuple):
    """This is what the lists of one point, or the served lists, are ranked from."""

    ranker: LiveRanker
    stored: Page
    """These are everyone's stored lists, which have no places if the point has none."""
    lacks_rule: bool


def rank_for_users(run: Contents, users: Ints, request: Request) -> Answer:
    """Rank for known users. Their stored lists serve where they meet the request."""
    (ranker, stored, _), excluded = _source(run, request), _excluded(run)
    n, is_allowed = _length_and_mask(run, request)
    # A point's lists may hold what their users did later, so only the served ones can be reused.
    may_be_stored = (
        request.point is None and n <= stored.items.shape[1] and not request.with_reasons
    )

    def rank_block(numbers: Ints) -> Answer:
        own = Page(stored.items[numbers], stored.scores[numbers])
        if may_be_stored and _are_full_and_allowed(own, is_allowed):
            return own.items[:, :n], own.scores[:, :n], None
        vectors = ranker.vectors.users[numbers]
        people = People(numbers, numbers, vectors, excluded.take(numbers), own)
        ranked, reasons = ranker.rank_known(people, n, is_allowed), None
        if request.with_reasons:
            reasons = reasons_for(run, ranker, people, profiles_of(run, numbers), ranked)
        return ranked.items, ranked.scores, reasons

    return _joined(in_search_blocks(rank_block, users, len(run.catalogue.items)))


def _are_full_and_allowed(stored: Page, is_allowed: Bools | None) -> bool:
    return bool(
        (stored.items >= 0).all() and (is_allowed is None or is_allowed[stored.items].all())
    )


def rank_for_profile(
    run: Contents, items: list[str], friends: list[str], user: str | None, request: Request
) -> Answer:
    """Rank for a newcomer, or for a known user who has these further items and friends."""
    if run.format_version == 1:
        raise run.outdated("has nothing to place a newcomer with")
    catalogue, ranker = run.catalogue, _source(run, request).ranker
    added = known_numbers(items, catalogue.items), known_numbers(friends, catalogue.users)
    if user is None:
        profile = extended(run, NOBODY, *added) or NOBODY
        people = _newcomer(run, ranker, profile)
    else:
        before = profiles_of(run, numbers_of([user], catalogue.users, "user"))
        if (changed := extended(run, before, *added)) is None:
            return rank_for_users(run, before.users, request)
        profile, people = changed, _updated_user(run, ranker, before, changed)
    if ranker.has_vectors:
        ranked = ranker.rank_fresh(
            people, profile, served_blend(run), *_length_and_mask(run, request)
        )
    else:
        ranked = ranker.rank_known(people, *_length_and_mask(run, request))
    reasons = reasons_for(run, ranker, people, profile, ranked) if request.with_reasons else None
    return ranked.items, ranked.scores, reasons


def _newcomer(run: Contents, ranker: LiveRanker, profile: Profiles) -> People:
    if not ranker.has_vectors:
        raise SettingsError(
            f"{run.folder.root} re-ranks another system's candidates, and has none for a "
            'newcomer. Ask that system, or use recommend with unknown="popular".'
        )
    fold_in, stand_ins = run.once("newcomers", lambda: load_newcomers(run.folder))
    stand_in = np.array([stand_ins.find(profile.items.columns, profile.friends.columns)], np.int32)
    vectors = fold_in.vectors(ranker.vectors, profile.items, profile.friends)
    return People(profile.users, stand_in, vectors, profile.items, _no_lists(1))


def _updated_user(run: Contents, ranker: LiveRanker, before: Profiles, now: Profiles) -> People:
    """Move a known user's vector by as much as their new items and friends move its fold-in.

    The model knows more of a user than the fold-in does, so the fold-in does not replace it.
    """
    users, vectors = now.users, ranker.vectors.users[now.users]
    if ranker.has_vectors:
        fold_in = run.once("newcomers", lambda: load_newcomers(run.folder))[0]
        new, old = (fold_in.vectors(ranker.vectors, p.items, p.friends) for p in (now, before))
        vectors = vectors + new - old if old[0, :-1].any() else new
    excluded = with_first(_excluded(run).take(users), now.items.columns.tolist())
    return People(users, users, vectors, excluded, _no_lists(1))


def with_popular(
    run: Contents, known_answer: Answer, ids: list[str], is_known: Bools, request: Request
) -> Answer:
    """Put the items that most users have in the rows of the unknown users, between the others."""

    def load() -> LiveRanker:
        rule = plain_rule(run.catalogue.shape, run.list_length)
        return LiveRanker.of(baselines.popular(load_interactions(run.folder)), rule)

    ranker, anyone = run.once("popular", load), np.zeros(1, np.int32)
    width, is_allowed = _length_and_mask(run, request)

    def popular_without(excluded: Rows) -> Ranked:
        people = People(NOBODY.users, anyone, ranker.vectors.users[anyone], excluded, _no_lists(1))
        return ranker.rank_fresh(people, NOBODY, None, width, is_allowed)

    popular = popular_without(NO_ROW)
    own_items, own_scores = known_answer[0][:, :width], known_answer[1][:, :width]
    items = popular.items.repeat(len(is_known), axis=0)
    scores = popular.scores.astype(own_scores.dtype).repeat(len(is_known), axis=0)
    strangers, starts, excluded = run.once("strangers", lambda: load_strangers(run.folder))
    numbers = strangers.find(ids)
    for row in np.flatnonzero(numbers >= 0):
        start, stop = starts[numbers[row] : numbers[row] + 2]
        own = popular_without(with_first(NO_ROW, excluded[start:stop].tolist()))
        items[row], scores[row] = own.items[0], own.scores[0]
    items[is_known], places = -1, slice(own_items.shape[1])
    items[is_known, places], scores[is_known, places] = own_items, own_scores
    return items, scores, known_answer[2] and known_answer[2].among(is_known)


def _length_and_mask(run: Contents, request: Request) -> tuple[int, Bools | None]:
    """Return how long a list can be, and the mask of the items that it may hold."""
    items, excluded = run.catalogue.items, run.excluded_items
    n = min(request.n, len(items))
    if not (request.is_filtered or len(excluded)):
        return n, None
    mask = run.once("masks", lambda: lru_cache(_MASKS)(partial(allowed_items, items, excluded)))
    return n, mask(request.allow, request.deny)


def _joined(parts: list[Answer]) -> Answer:
    if len(parts) == 1:
        return parts[0]
    items, scores, reasons = zip(*parts, strict=True)
    together = reasons[0] and Reasons(*map(np.concatenate, zip(*reasons, strict=True)))
    return np.concatenate(items), np.concatenate(scores), together


def _excluded(run: Contents) -> Rows:
    return run.once("excluded pairs", lambda: Rows.of(load_matrix(run.folder.served_exclusions)))


def _no_lists(rows: int) -> Page:
    return Page(np.zeros((rows, 0), np.int32), np.zeros((rows, 0), np.float32))


def _source(run: Contents, request: Request) -> _Source:
    source = run.once(("source", request.point), lambda: _load_source(run, request.point))
    if request.with_reasons and run.format_version == 1:
        raise run.outdated("lacks what the reasons are made from")
    if source.lacks_rule and request.is_filtered:
        raise run.outdated("lacks the re-ranker's rule, and so cannot filter these lists")
    if source.lacks_rule and request.n > run.list_length:
        run.warn_of_long_lists()
    return source


def _load_source(run: Contents, name: str | None) -> _Source:
    point, shape, n = run.point(name), run.catalogue.shape, run.list_length
    plain, no_lists = plain_rule(shape, n), _no_lists(shape[0])
    if name is not None and not point.rerank:
        return _Source(LiveRanker.of(run.scores(name), plain), no_lists, False)
    if run.format_version == 1 and name is not None:
        lists = load_reranked(run.folder, point, "lists")
        return _Source(LiveRanker.of(lists, plain), no_lists, True)
    if run.format_version == 1:
        is_capped = read_json(run.folder.serving)["cap"] is not None
        return _Source(LiveRanker.of(run.scores(None), plain), no_lists, is_capped)
    if name is None:
        stored, rule = Page(*run.served_lists), load_rule(run.folder, None)
    else:
        lists, rule = load_reranked(run.folder, point, "lists"), load_rule(run.folder, point)
        stored = Page(*as_grid(lists.users, lists.ranks, lists.items, lists.scores, (shape[0], n)))
    return _Source(LiveRanker.of(run.scores(name), rule), stored, False)
