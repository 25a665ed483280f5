"""The five tables that users bring: interactions, links, items, lists and exclusions."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl

from stepout.data.feedback import read_feedback
from stepout.data.tables import names, values
from stepout.data.tables.columns import Columns, Role, are_numbers, mostly
from stepout.data.tables.formats import read_table
from stepout.data.tables.layout import Context
from stepout.data.tables.table import malformed
from stepout.data.tables.times import are_dates, are_times, read_times
from stepout.data.vocabulary import with_coded_ids
from stepout.settings.schema import DatasetSettings

NO_IDS = pl.Series(dtype=pl.String)
_USER, _ITEM = Role("user", names.USER), Role("item", names.ITEM)
_TEXT = Role("text", names.TEXT, mostly(r"\p{L}\S*\s+\S+\s+\S"))
_TRUST = Role("trust", names.TRUST, lambda cells: are_numbers(cells) and not are_times(cells))
_has_words = mostly(r"^[^/]*\p{L}{3}[^/]*$|\s")
_DESCRIPTION = Role("item_text", names.DESCRIPTION, _has_words)
_INTERACTION_KEYS = "user item rating count time text event"


class Reading(NamedTuple):
    rows: pl.DataFrame
    note: str
    """Which lines were skipped, and which column was taken for what."""


def _open(
    path: Path, settings: DatasetSettings, keys: str, context: Context, like: Columns | None = None
) -> Columns:
    """Open a table. Without a header, it has the columns of `like`, if that is as wide."""
    named = [name for _, name in settings.columns if isinstance(name, str) and name != "none"]
    table = read_table(path, context._replace(named=named, encoding=settings.encoding))
    given = {key: getattr(settings.columns, key) for key in keys.split()}
    if like and not table.header and len(table.columns) == len(like.table.columns):
        given = {key: like.taken[key] + 1 if key in like.taken else "none" for key in given}
    return Columns(table, given)


def _as_named(role: Role, settings: DatasetSettings) -> Role:
    """Let the name that the user gave a column in the interactions hold in every table."""
    given = names.stem(str(getattr(settings.columns, role.key)))
    return role._replace(names=(frozenset({given}), *role.names))


def _ids(columns: Columns, role: Role, settings: DatasetSettings) -> pl.Series:
    column = columns.find(_as_named(role, settings))
    if column is None:
        columns.doubt(role.key, f"no column is clearly the {role.key}")
    found, is_wide = values.ids(columns.table, column), len(columns.table.columns) > 2
    if not columns.names and role.key not in columns.given:
        # Ids can be as long as timestamps, but then the time has a column of its own.
        may_be_timestamps = is_wide and not columns.holding(are_times)
        if columns.holding(are_times if may_be_timestamps else are_dates, [column]):
            columns.doubt(role.key, f"column {column + 1} holds times, and not the {role.key}")
        steps = found.head(1000).cast(pl.Int64, strict=False).diff()[1:]
        counts_up = len(found) > 20 and steps.eq_missing(1).all()
        if role.key in ("user", "source") and is_wide and counts_up:
            columns.doubt(role.key, f"column {column + 1} numbers the rows")
    return found


def read_interactions(path: Path, settings: DatasetSettings) -> Reading:
    """Read user, item, and any of rating, count, time, text, and `liked` of an event log."""
    return read_parts({"train": path}, settings)["train"]


def read_parts(paths: Mapping[str, Path], settings: DatasetSettings) -> dict[str, Reading]:
    """Read the interactions of each part. The training file guides the reading of the others."""
    training = _open(paths["train"], settings, _INTERACTION_KEYS, Context())
    parts = {"train": _interactions(training, settings, sets_scale=True)}
    for part in [part for part in paths if part != "train"]:
        known = pl.concat(parts["train"].rows.select("user", "item").get_columns())
        columns = _open(paths[part], settings, _INTERACTION_KEYS, Context(ids=known), training)
        parts[part] = _interactions(columns, settings, sets_scale=part != "test")
    return parts


def _interactions(columns: Columns, settings: DatasetSettings, sets_scale: bool) -> Reading:
    rows, remark = {role.key: _ids(columns, role, settings) for role in (_USER, _ITEM)}, ""
    if (times := read_times(columns, settings.columns.day_first)) is not None:
        rows["time"] = times
        remark = f"; {times.null_count():,} row(s) have no time" if times.has_nulls() else ""
    rows |= read_feedback(columns, settings, sets_scale)
    if (text := columns.find(_TEXT)) is not None:
        rows["text"] = values.texts(columns.table, text)
    return Reading(pl.DataFrame(rows), columns.note() + remark)


def read_links(path: Path, settings: DatasetSettings, known: pl.Series = NO_IDS) -> Reading:
    """Read source, target, and perhaps trust. A column named `friends` may list several users."""
    columns = _open(path, settings, "source target trust", Context(ids=known))
    table, ends, rows = columns.table, names.LINK_END, {}
    if sum(map(bool, columns.names)) == 2 and not columns.named(_ITEM):
        ends = (frozenset(names.stem(name) for name in columns.names if name),)
    # Links are undirected, so it is enough to know which two columns are the ends.
    columns.find(Role("source", ends), "target")
    for key in ("source", "target"):
        if (column := columns.taken.get(key)) is None:
            columns.doubt(key, "it is not clear which two columns are the linked users")
        if names.plain(table.label(column)) == "friends":
            users = pl.concat([known, values.texts(table, columns.taken["source"])])
            rows[key] = _friends(values.present(values.texts(table, column)), users)
        else:
            rows[key] = _ids(columns, Role(key, ()), settings)
    if (trust := columns.find(_TRUST)) is not None:
        rows["trust"] = values.numbers(table, trust)
    links, remark = pl.DataFrame(rows), ""
    for key in links.select(pl.selectors.list()).columns:
        links = links.explode(key, empty_as_null=True)
        links = links.with_columns(pl.col(key).str.strip_chars("\"' "))
        remark = f"; {links[key].null_count():,} row(s) list no friend" * links[key].has_nulls()
    return Reading(links.drop_nulls(["source", "target"]), columns.note() + remark)


def _friends(lists: pl.Series, users: pl.Series) -> pl.Series:
    """Split lists such as `a, b` or `["a", "b"]`. Spaces and bars separate, unless ids hold one."""
    ids = users.filter(~users.str.contains("[,;]"))
    marks = "".join(mark for mark in " |" if not ids.str.contains(mark, literal=True).any())
    return lists.str.extract_all(rf""""[^"]+"|'[^']+'|[^\s,;|"'\[\]][^,;"\[\]\t\n{marks}]*""")


def read_items(path: Path, settings: DatasetSettings, known: pl.Series = NO_IDS) -> Reading:
    """Read item, name and text."""
    columns = _open(path, settings, "item_id item_name item_text", Context(ids=known))
    table = columns.table
    # In `id, title, artist`, the artist is not the item.
    item = _ids(columns, Role("item_id", (*names.tiers("item iid", "id"), *names.ITEM)), settings)
    same_word = frozenset(map(names.stem, columns.names[columns.taken["item_id"] :][:1]))
    name = columns.find(Role("item_name", (*names.NAME, same_word)))
    if "item_text" not in columns.given:
        found = columns.named(_DESCRIPTION) if columns.names else columns.holding(_has_words)
        columns.taken.update((f"text {n}", k) for n, k in enumerate(found, 1))
    texts = [values.texts(table, k) for key, k in columns.taken.items() if "text" in key]
    nothing = pl.lit(None, pl.String)
    rows = pl.select(
        item=item,
        name=nothing if name is None else values.texts(table, name),
        text=pl.concat_str(nothing, *texts, separator=" ", ignore_nulls=True).replace("", None),
    )
    return Reading(rows, columns.note())


def read_lists(path: Path, settings: DatasetSettings, known: pl.Series = NO_IDS) -> Reading:
    """Read user, item and score, best first: by rank, else by score, else as the rows stand."""
    columns = _open(path, settings, "rank score", Context(ids=known))
    rows = pl.DataFrame({role.key: _ids(columns, role, settings) for role in (_USER, _ITEM)})
    if not (columns.names or columns.given) and (further := columns.holding(are_numbers)):
        columns.doubt("score", "a further column could be a score or a rank", further)
    for key, tiers in (("rank", names.RANK), ("score", names.SCORE)):
        if (column := columns.find(Role(key, tiers, lambda _: False))) is not None:
            rows = rows.with_columns(values.amounts(columns.table, column).alias(key))
    rows, note = with_coded_ids(rows.lazy()), columns.note()
    del columns  # its text is the largest thing in memory
    if "score" not in rows:
        place = pl.col("rank") if "rank" in rows else pl.int_range(pl.len())
        rows = rows.with_columns(score=1 / place.rank().over("user"))
    return Reading(_best_first(rows).select("user", "item", "score"), note)


def _best_first(lists: pl.DataFrame) -> pl.DataFrame:
    """Sort the rows of each user whose rows are not together and in order, as most are."""
    user, keys = pl.col("user"), [pl.col("rank")] * ("rank" in lists) + [-pl.col("score")]
    goes_on = user.eq_missing(user.shift()) & (keys[0] > keys[0].shift())
    starts = lists.filter(~goes_on)["user"]
    is_unsorted = user.is_in(starts.filter(starts.is_duplicated()).unique().implode())
    return pl.concat([lists.filter(~is_unsorted), lists.filter(is_unsorted).sort(*keys, "item")])


def read_exclusions(
    path: Path, settings: DatasetSettings, users: pl.Series = NO_IDS, items: pl.Series = NO_IDS
) -> Reading:
    """Read user and item. The user is null where the item is excluded for everyone."""
    columns = _open(path, settings, "", Context(ids=pl.concat([users, items]), may_be_a_list=True))
    table, user = columns.table, None
    if len(columns.free()) > 1:
        user = columns.find(_as_named(_USER, settings))
    elif columns.named(_USER):
        columns.doubt("item", "it lists users, and must list items or pairs")
    item = _ids(columns, Role("item", (names.ITEM[0], *names.ID, names.ITEM[1])), settings)
    # An exclusion that is misread fails in silence, so the other tables must bear the reading out.
    only_items = items.filter(~items.is_in(users.implode())).implode()
    by_place = [] if columns.names or user is None else [user, *columns.free()]
    misplaced_items = columns.holding(lambda cells: cells.is_in(only_items).any(), by_place)
    unread_users = columns.holding(lambda cells: cells.is_in(users.implode()).all())
    if misplaced_items or (user is None and unread_users):
        malformed(table.name, "its columns are unclear. Give it the header user,item or item.")
    owners = pl.lit(None, pl.String) if user is None else values.ids(table, user, optional=True)
    return Reading(pl.select(user=owners, item=item), columns.note())
