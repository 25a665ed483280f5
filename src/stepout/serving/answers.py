"""The tables that a run answers with."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from stepout.arrays import Floats, Ints
from stepout.serving.contents import Contents
from stepout.serving.requests import Request, Unknown, numbers_of

if TYPE_CHECKING:
    from stepout.serving.lists import Answer
    from stepout.serving.reasons import Reasons


def recommend(
    run: Contents, ids: list[str] | None, request: Request, unknown: Unknown
) -> pl.DataFrame:
    known = run.catalogue.users
    users: Ints
    if ids is None:
        users = np.arange(len(known), dtype=np.int32)
    else:
        users = numbers_of(ids, known, "user") if unknown == "error" else known.find(ids)
    labels = known.ids if ids is None else pl.Series(ids, dtype=pl.String)
    is_known = users >= 0
    if unknown == "error" or is_known.all():
        return _table(run, labels, *_stored_or_ranked(run, users, request))
    answer = _stored_or_ranked(run, users[is_known], request)
    if unknown == "skip":
        return _table(run, labels[np.flatnonzero(is_known)], *answer)
    from stepout.serving.lists import with_popular

    return _table(run, labels, *with_popular(run, answer, labels.to_list(), is_known, request))


def recommend_for(
    run: Contents, items: list[str], friends: list[str], user: str | None, request: Request
) -> pl.DataFrame:
    if user is not None and not (items or friends):
        return recommend(run, [user], request, "error")
    from stepout.serving.lists import rank_for_profile

    labels = pl.Series([user], dtype=pl.String)
    return _table(run, labels, *rank_for_profile(run, items, friends, user, request))


def similar(run: Contents, ids: list[str], n: int) -> pl.DataFrame:
    from stepout.serving.similar import most_similar

    found = most_similar(run, numbers_of(ids, run.catalogue.items, "item"), n)
    return _table(run, pl.Series(ids, dtype=pl.String), *found, None, ("item", "similar"))


def _stored_or_ranked(run: Contents, users: Ints, request: Request) -> "Answer":
    """Answer from the stored lists where they suffice, which needs no compiled loop."""
    if request.point is None and not (request.is_filtered or request.with_reasons):
        # A folder of format 1 has no rule, with which to go on where its lists end.
        has_no_more = run.format_version == 1 and run.point(None).rerank
        if request.n <= run.list_length or has_no_more:
            if request.n > run.list_length:
                run.warn_of_long_lists()
            items, scores = run.served_lists
            return items[users, : request.n], scores[users, : request.n], None
    from stepout.serving.lists import rank_for_users

    return rank_for_users(run, users, request)


def _table(
    run: Contents,
    labels: pl.Series,
    items: Ints,
    scores: Floats,
    reasons: "Reasons | None",
    names: tuple[str, str] = ("user", "item"),
) -> pl.DataFrame:
    """Lay out lists, one for each label. The arrays are labels × n, with -1 in an empty place."""
    rows, places = filled = (items >= 0).nonzero()
    listed, catalogue = items[filled], run.catalogue
    columns = {
        names[0]: labels[rows],
        names[1]: catalogue.items.decode(listed),
        "rank": pl.Series(places + 1),
        "score": pl.Series(scores[filled]),
    }
    if catalogue.has_names:
        columns["name"] = catalogue.names[listed]
    if reasons is not None:
        columns |= reasons.columns(filled, catalogue)
    return pl.DataFrame(columns)
