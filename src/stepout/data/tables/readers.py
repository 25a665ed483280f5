"""The tables that users bring: interactions, links, items, and exclusions."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from stepout.config import ColumnSettings
from stepout.data.tables import names, values
from stepout.data.tables.columns import Columns
from stepout.data.tables.formats import read_table
from stepout.data.tables.times import times


class Reading(NamedTuple):
    rows: pl.DataFrame
    note: str
    """Which column was taken for what."""


def open_columns(
    path: Path, settings: ColumnSettings, *roles: str, may_be_a_list: bool = False
) -> Columns:
    named = [value for role in roles if isinstance(value := getattr(settings, role), str)]
    table = read_table(path, [name for name in named if name != "none"], may_be_a_list)
    return Columns(table, settings, *roles)


def read_interactions(path: Path, settings: ColumnSettings) -> Reading:
    """user, item, and any of rating, count, time and text."""
    columns = open_columns(path, settings, "user", "item", "rating", "count", "time", "text")
    table = columns.table
    user, item = columns.required("user", names.USER), columns.required("item", names.ITEM)
    rows = {"user": values.ids(table, user), "item": values.ids(table, item)}
    if (rating := columns.optional("rating", names.RATING)) is not None:
        rows["rating"] = values.numbers(table, rating)
    if (count := columns.sign("count", names.COUNT)) is not None:
        rows["count"] = values.numbers(table, count)
    if (time := columns.optional("time", names.TIME)) is not None:
        rows["time"] = times(table, time, settings.day_first)
    if (text := columns.optional("text", names.TEXT)) is not None:
        rows["text"] = values.texts(table, text)
    return Reading(pl.DataFrame(rows), columns.note())


def read_links(path: Path, settings: ColumnSettings) -> Reading:
    """source, target, and perhaps trust. A column named `friends` may list several targets."""
    columns = open_columns(path, settings, "source", "target", "trust")
    table, header = columns.table, columns.table.header
    if header:
        # Links are undirected, so it is enough to know which two columns are the ends.
        missing = [role for role in ("source", "target") if role not in columns.taken]
        ends = columns.matching(names.LINK_END)
        if len(ends) < len(missing):
            ends = columns.matching((names.LINK_END[0] | names.LINK_END[1] | {"id"},))
        if len(header) == 2 and not columns.matching(names.ITEM):
            ends = columns.free()
        if missing and len(ends) != len(missing):
            columns.doubt(
                missing[0], "it is not clear which two columns are the linked users", ends
            )
        columns.taken.update(zip(missing, ends, strict=False))
    rows = {}
    for role in ("source", "target"):
        column = columns.required(role, ())
        if header and names.stem(header[column]) in names.FRIEND_LIST:
            rows[role] = values.present(table, column).str.extract_all(FRIEND)
        else:
            rows[role] = values.ids(table, column)
    if (trust := columns.sign("trust", names.TRUST)) is not None:
        rows["trust"] = values.numbers(table, trust)
    links = pl.DataFrame(rows)
    for role in links.select(pl.selectors.list()).columns:
        links = links.explode(role).drop_nulls(role)
    return Reading(links, columns.note())


FRIEND = r"""[^\s,;"'\[\]]+"""
"""One id in a list of friends, be it `a, b` or `["a", "b"]`."""


def read_items(path: Path, settings: ColumnSettings) -> Reading:
    """item, name, text."""
    columns = open_columns(path, settings, "item_id", "item_name", "item_text")
    table, header = columns.table, columns.table.header or []
    # In `id, title, artist`, the artist is not the item.
    own_id = (frozenset({"item", "iid"}), frozenset({"id"}), *names.ITEM)
    item = columns.required("item_id", own_id)
    if not header and columns.free() and settings.item_name is None:
        columns.required("item_name", ())
    same_word = frozenset(names.stem(name) for name in header[item : item + 1])
    name = columns.optional("item_name", (*names.NAME, same_word))
    described = [] if settings.item_text else columns.matching((names.DESCRIPTION,))
    columns.taken.update((f"text {k}", column) for k, column in enumerate(described, 1))
    texts = [values.texts(table, k) for role, k in columns.taken.items() if "text" in role]
    nothing = pl.lit(None, pl.String)
    rows = pl.select(
        item=values.ids(table, item),
        name=nothing if name is None else values.texts(table, name),
        text=pl.concat_str(nothing, *texts, separator=" ", ignore_nulls=True).replace("", None),
    )
    return Reading(rows, columns.note())


def read_lists(path: Path, settings: ColumnSettings) -> Reading:
    """user, item, score, best first: by rank, else by score, else in the order of the rows."""
    columns = open_columns(path, settings, "rank", "score")
    table = columns.table
    user = columns.required("user", _with_given(settings.user, names.USER))
    item = columns.required("item", _with_given(settings.item, names.ITEM))
    rows = pl.DataFrame({"user": values.ids(table, user), "item": values.ids(table, item)})
    if (
        table.header is None
        and columns.free()
        and len(columns.taken) == 2
        and settings.score != "none"
    ):
        columns.doubt("score", "a further column could be a score or a rank", columns.free())
    for role, tiers in (("rank", names.RANK), ("score", names.SCORE)):
        if (column := columns.optional(role, tiers)) is not None:
            rows = rows.with_columns(values.amounts(table, column).alias(role))
    if "score" not in rows:
        place = pl.col("rank") if "rank" in rows else pl.int_range(pl.len())
        rows = rows.with_columns(score=1 / place.rank().over("user"))
    order = [pl.col("rank")] if "rank" in rows else []
    return Reading(
        rows.sort(*order, -pl.col("score"), "item").select("user", "item", "score"), columns.note()
    )


def _with_given(given: str | int | None, usual: names.Tiers) -> names.Tiers:
    """The names that the user gave to the interactions' columns hold in other tables too."""
    return (frozenset({names.stem(str(given))}), *usual)


def read_exclusions(path: Path, settings: ColumnSettings) -> Reading:
    """user, item. The user is null where the item is barred for everyone."""
    columns = open_columns(path, ColumnSettings(), may_be_a_list=True)
    table = columns.table

    if len(table.columns) == 1:
        if table.header and names.stem(table.header[0]) in names.USER[0]:
            columns.doubt("item", "it lists users, and must list items or pairs")
        columns.taken["item"] = 0
    elif table.header is None:
        columns.taken.update(user=0, item=1)
    else:
        columns.optional("user", _with_given(settings.user, names.USER[:1]))
        columns.required("item", _with_given(settings.item, (names.ITEM[0], frozenset({"id"}))))
    user = columns.taken.get("user")
    rows = pl.select(
        user=pl.lit(None, pl.String) if user is None else values.texts(table, user),
        item=values.ids(table, columns.taken["item"]),
    )
    return Reading(rows, columns.note())
