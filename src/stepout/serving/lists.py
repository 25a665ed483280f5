"""The lists that are ranked on request, for known users, newcomers and unknown ids."""

from typing import NamedTuple, TypeAlias

import numpy as np

from stepout.arrays import Bools, Floats, Ints
from stepout.atomic import read_json
from stepout.errors import SettingsError
from stepout.kernels.paging import Page
from stepout.kernels.search import Rows
from stepout.models import baselines
from stepout.progress import say
from stepout.ranking.lists import Lists
from stepout.ranking.live import LiveRanker, People
from stepout.ranking.rows import one_row, rows_of, taken
from stepout.ranking.stored_rule import plain_rule
from stepout.runs.catalogue import as_grid
from stepout.runs.interactions import load_interactions
from stepout.runs.live import load_newcomers, load_rule
from stepout.runs.store import load_matrix, load_reranked
from stepout.serving.blocks import in_blocks
from stepout.serving.contents import Contents
from stepout.serving.graph import friends_of, items_of
from stepout.serving.reasons import Reasons, reasons_for
from stepout.serving.requests import Request, known_numbers, numbers_of

Answer: TypeAlias = tuple[Ints, Floats, Reasons | None]
"""These are the items, the scores and the reasons of users × n entries."""


class _Source(NamedTuple):
    ranker: LiveRanker
    stored: Page
    """These are everyone's stored lists, which have no places if the point has none."""
    lacks_rule: bool


def of_known(run: Contents, users: Ints, request: Request) -> Answer:
    (ranker, stored, _), excluded = _source(run, request), _excluded(run)
    is_open = request.open_items(run.catalogue.items, run.excluded_items)

    def some(numbers: Ints) -> Answer:
        own = Page(stored.items[numbers], stored.scores[numbers])
        vectors = ranker.vectors.users[numbers]
        people = People(numbers, numbers, vectors, taken(excluded, numbers), own)
        return _ranked(run, ranker, people, None, request, is_open)

    return _joined(in_blocks(some, users, len(run.catalogue.items)))


def of_profile(
    run: Contents, items: list[str], friends: list[str], user: str | None, request: Request
) -> Answer:
    """Rank for a newcomer, or for a known user who has these further items and friends."""
    if run.format_version == 1:
        raise run.outdated("has nothing to place a newcomer with")
    catalogue, ranker = run.catalogue, _source(run, request).ranker
    new_items = known_numbers(items, catalogue.items)
    new_friends = known_numbers(friends, catalogue.users)
    users: Ints
    likes: Ints
    if user is None:
        if isinstance(ranker.scores, Lists):
            raise SettingsError(
                f"{run.folder.root} re-ranks another system's candidates, and has none for a "
                'newcomer. Ask that system, or use recommend with unknown="popular".'
            )
        fold_in, stand_ins = run.once("newcomers", lambda: load_newcomers(run.folder))
        profile = excluded, linked = one_row(new_items), one_row(new_friends)
        users, like = np.array([-1], np.int32), stand_ins.find(excluded.columns, linked.columns)
        likes, vectors = np.array([like], np.int32), fold_in.vectors(ranker.vectors, *profile)
    else:
        users = likes = numbers_of([user], catalogue.users, "user")
        before = taken(items_of(run), users), taken(friends_of(run), users)
        others = new_friends[new_friends != users[0]]
        profile = one_row(before[0].columns, new_items), one_row(before[1].columns, others)
        if all(len(a.columns) == len(b.columns) for a, b in zip(before, profile, strict=True)):
            return of_known(run, users, request)
        excluded = one_row(taken(_excluded(run), users).columns, new_items)
        vectors = ranker.vectors.users[users]
        if not isinstance(ranker.scores, Lists):
            # The model knows more of the user than the fold-in does, so only the change is added.
            fold_in = run.once("newcomers", lambda: load_newcomers(run.folder))[0]
            now, then = (fold_in.vectors(ranker.vectors, *rows) for rows in (profile, before))
            vectors = vectors + now - then if vectors[0, :-1].any() else now
    people = People(users, likes, vectors, excluded, _no_lists(1))
    is_open = request.open_items(catalogue.items, run.excluded_items)
    return _ranked(run, ranker, people, profile, request, is_open)


def with_popular(run: Contents, of_known: Answer, is_known: Bools, request: Request) -> Answer:
    """Put the items that most users have in the rows of the unknown users, between the others."""

    def load() -> LiveRanker:
        rule = plain_rule(run.catalogue.shape, run.list_length)
        return LiveRanker.of(baselines.popular(load_interactions(run.folder)), rule)

    ranker, nobody = run.once("popular", load), np.zeros(1, np.int32)
    people = People(nobody - 1, nobody, ranker.vectors.users[:1], one_row([]), _no_lists(1))
    is_open = request.open_items(run.catalogue.items, run.excluded_items)
    width = min(request.n, len(run.catalogue.items))
    popular = ranker.rank(people, width, is_open)
    items, scores = popular.items.repeat(len(is_known), 0), popular.scores.repeat(len(is_known), 0)
    own_items, own_scores = of_known[0][:, :width], of_known[1][:, :width]
    items[is_known], places = -1, slice(own_items.shape[1])
    items[is_known, places], scores[is_known, places] = own_items, own_scores
    return items, scores, of_known[2] and of_known[2].among(is_known)


def _ranked(
    run: Contents,
    ranker: LiveRanker,
    people: People,
    profile: tuple[Rows, Rows] | None,
    request: Request,
    is_open: Bools | None,
) -> Answer:
    ranked = ranker.rank(people, min(request.n, len(run.catalogue.items)), is_open)
    reasons = reasons_for(run, ranker, people, profile, ranked) if request.with_reasons else None
    return ranked.items, ranked.scores, reasons


def _joined(parts: list[Answer]) -> Answer:
    if len(parts) == 1:
        return parts[0]
    items, scores, reasons = zip(*parts, strict=True)
    together = reasons[0] and Reasons(*map(np.concatenate, zip(*reasons, strict=True)))
    return np.concatenate(items), np.concatenate(scores), together


def _excluded(run: Contents) -> Rows:
    return run.once("excluded pairs", lambda: rows_of(load_matrix(run.folder.served_exclusions)))


def _no_lists(rows: int) -> Page:
    return Page(np.zeros((rows, 0), np.int32), np.zeros((rows, 0), np.float32))


def _source(run: Contents, request: Request) -> _Source:
    source = run.once(("source", request.point), lambda: _load_source(run, request.point))
    if request.with_reasons and run.format_version == 1:
        raise run.outdated("lacks what the reasons are made from")
    if source.lacks_rule and request.is_filtered:
        raise run.outdated("lacks the re-ranker's rule, and so cannot filter these lists")
    if source.lacks_rule and request.n > run.list_length:
        lacks = f"lacks the re-ranker's rule for lists of more than {run.list_length}"
        run.once("remark", lambda: say(f"Warning: {run.outdated(lacks)}"))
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
