"""The five tables that users bring: interactions, links, items, lists and exclusions."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from stepout.data import feedback
from stepout.data.tables import names, times, values
from stepout.data.tables.columns import Columns, Role, Test
from stepout.data.tables.formats import read_table
from stepout.data.tables.layout import Context
from stepout.data.tables.table import malformed
from stepout.settings.schema import DatasetSettings

NO_IDS = pl.Series(dtype=pl.String)


class Reading(NamedTuple):
    rows: pl.DataFrame
    note: str
    """Which lines were skipped, and which column was taken for what."""


def _mostly(pattern: str) -> Test:
    return lambda cells: cells.str.contains(pattern).sum() > len(cells) / 2


def _numbers(low: float, high: float, share: float = 0.5, step: float = 1e-9) -> Test:
    """Test for numbers, of which this share lie in a range and are multiples of `step`."""

    def test(cells: pl.Series) -> bool:
        found = values.as_numbers(cells)
        even = (found / step - (found / step).round()).abs() < 1e-3
        return (found.is_between(low, high) & even).sum() >= share * len(cells)

    return test


_DATES, _TIMES = _mostly(times.DATE), _mostly(f"{times.DATE}|{times.TIMESTAMP}")
_NUMBERS, _SIGNS = _numbers(-1e18, 1e18), _numbers(-1, 1, share=1, step=1)
USER, ITEM = Role("user", names.USER), Role("item", names.ITEM)
TIME = Role("time", names.TIME, _TIMES, _DATES)
RATING = Role("rating", names.RATING, lambda c: _numbers(0, 10, 0.75, 0.1)(c) and not _SIGNS(c))
COUNT = Role("count", names.COUNT, _SIGNS)
EVENT = Role("event", names.EVENT, feedback.are_events, feedback.are_events)
TEXT = Role("text", names.TEXT, _mostly(r"\p{L}\S*\s+\S+\s+\S"))
TRUST = Role("trust", names.TRUST, lambda cells: _NUMBERS(cells) and not _TIMES(cells))


def _open(path: Path, settings: DatasetSettings, keys: str, context: Context) -> Columns:
    named = [name for _, name in settings.columns if isinstance(name, str) and name != "none"]
    table = read_table(path, context._replace(named=named, encoding=settings.encoding))
    return Columns(table, {key: getattr(settings.columns, key) for key in keys.split()})


def _ids(columns: Columns, role: Role, settings: DatasetSettings) -> pl.Series:
    """Read a column of ids. The name that the user gave it in the interactions holds everywhere."""
    given = frozenset({names.stem(str(getattr(settings.columns, role.key)))})
    column = columns.require(role._replace(names=(given, *role.names)))
    found = values.ids(columns.table, column)
    if columns.table.header is None and role.key not in columns.given:
        # Ids can be as long as timestamps, but then the time has a column of its own.
        alone = len(columns.table.columns) > 2 and not columns.holding(_TIMES)
        if columns.holding(_TIMES if alone else _DATES, [column]):
            columns.doubt(role.key, f"column {column + 1} holds times, and not the {role.key}")
        if role.key in ("user", "source") and len(found) > 20 and len(columns.table.columns) > 2:
            steps = found.head(1000).cast(pl.Int64, strict=False).diff()[1:]
            if steps.eq_missing(1).all():
                columns.doubt(role.key, f"column {column + 1} numbers the rows")
    return found


def read_interactions(
    path: Path, settings: DatasetSettings, known: pl.Series = NO_IDS, sets_scale: bool = True
) -> Reading:
    """Read user, item, and any of rating, count, time, text, and `liked` of an event log."""
    columns = _open(path, settings, "user item rating count time text event", Context(ids=known))
    table, remark = columns.table, ""
    rows = {role.key: _ids(columns, role, settings) for role in (USER, ITEM)}
    # Under a name such as `time` may stand the hour of the day, or a duration.
    if (dates := columns.holding(_DATES)) and not columns.holding(
        _TIMES, columns.named(TIME.names)
    ):
        columns.find(TIME._replace(names=()))
    if (time := columns.find(TIME)) is not None:
        if columns.holding(_mostly(times.CLOCK), [time]):
            columns.doubt("time", f"{table.label(time)} holds times of the day, and no date", dates)
        clocks = columns.holding(_mostly(times.CLOCK))
        clocks = [k for k in clocks if "time" in table.label(k).lower() or not table.header]
        if len(clocks) == 1 and columns.holding(_mostly(times.DAY), [time]):
            columns.taken["time of day"] = clocks[0]
        clock = columns.taken.get("time of day")
        rows["time"] = times.times(table, time, clock, settings.columns.day_first)
        if missing := rows["time"].null_count():
            remark = f"; {missing:,} row(s) have no time"
    if (event := columns.find(EVENT)) is not None:
        rows["liked"] = feedback.liked(table, event, settings.events)
    if (rating := columns.find(RATING)) is not None:
        rows["rating"] = feedback.ratings(table, rating, sets_scale and settings.min_rating is None)
    if (count := columns.find(COUNT)) is not None:
        rows["count"] = values.numbers(table, count)
    elif table.header is None and rating is None and "count" not in columns.given:
        # One further column of positive numbers changes nothing, whatever it means.
        others = columns.holding(_NUMBERS if len(table.columns) == 3 else _numbers(-1e9, 1e9, 1, 1))
        if (
            "rating" not in columns.given
            and others != columns.holding(_numbers(1e-9, 1e18, 1), others)[:1]
        ):
            columns.doubt("count", "further columns could be counts, ratings or ids", others)
    if (text := columns.find(TEXT)) is not None:
        rows["text"] = values.texts(table, text)
    return Reading(pl.DataFrame(rows), columns.note() + remark)


def read_links(path: Path, settings: DatasetSettings, known: pl.Series = NO_IDS) -> Reading:
    """Read source, target, and perhaps trust. A column named `friends` may list several users."""
    columns = _open(path, settings, "source target trust", Context(ids=known))
    table, header = columns.table, columns.table.header or []
    ends = names.LINK_END
    if sum(map(bool, header)) == 2 and not columns.named(names.ITEM):
        ends = (frozenset(names.stem(name) for name in header if name),)
    # Links are undirected, so it is enough to know which two columns are the ends.
    columns.find(Role("source", ends), "target")
    rows: dict[str, pl.Series] = {}
    for key in ("source", "target"):
        if key not in columns.taken:
            columns.doubt(key, "it is not clear which two columns are the linked users")
        if header and names.stem(header[columns.taken[key]]) == "friends":
            spelt = pl.concat([known, values.texts(table, columns.taken["source"])])
            spaced = spelt.str.contains(r"^[^,;]+ [^,;]+$").any()
            rows[key] = friends(values.present(values.texts(table, columns.taken[key])), spaced)
        else:
            rows[key] = _ids(columns, Role(key, ()), settings)
    if (trust := columns.find(TRUST)) is not None:
        rows["trust"] = values.numbers(table, trust)
    links, remark = pl.DataFrame(rows), ""
    for key in links.select(pl.selectors.list()).columns:
        remark = f"; {(links[key].list.len().fill_null(0) == 0).sum():,} row(s) list no friend"
        links = links.explode(key).drop_nulls(key)
        links = links.with_columns(pl.col(key).str.strip_chars("\"' "))
    return Reading(links, columns.note() + remark)


def friends(lists: pl.Series, spaced: bool) -> pl.Series:
    """Split lists such as `a, b` or `["a", "b"]`. Spaces separate too, unless ids hold them."""
    space = "" if spaced else r"\s"
    return lists.str.extract_all(rf""""[^"]+"|'[^']+'|[^\s,;|"'\[\]][^,;"\[\]{space}]*""")


def read_items(path: Path, settings: DatasetSettings, known: pl.Series = NO_IDS) -> Reading:
    """Read item, name and text."""
    columns = _open(path, settings, "item_id item_name item_text", Context(ids=known))
    table, header = columns.table, columns.table.header or []
    # In `id, title, artist`, the artist is not the item.
    item = _ids(columns, Role("item_id", (*names.tiers("item iid", "id"), *names.ITEM)), settings)
    same_word = frozenset(map(names.stem, header[columns.taken["item_id"] :][:1]))
    name = columns.find(Role("item_name", (*names.NAME, same_word)))
    if "item_text" not in columns.given:
        columns.taken.update((f"text from {k + 1}", k) for k in columns.named(names.DESCRIPTION))
        columns.find(Role("item_text", (), _mostly(r"^[^/]*\p{L}{3}[^/]*$|\s")))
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
    rows = pl.DataFrame({role.key: _ids(columns, role, settings) for role in (USER, ITEM)})
    if not (columns.table.header or columns.given) and (further := columns.holding(_NUMBERS)):
        columns.doubt("score", "a further column could be a score or a rank", further)
    for key, tiers in (("rank", names.RANK), ("score", names.SCORE)):
        if (column := columns.find(Role(key, tiers, lambda _: False))) is not None:
            rows = rows.with_columns(values.amounts(columns.table, column).alias(key))
    if "score" not in rows:
        place = pl.col("rank") if "rank" in rows else pl.int_range(pl.len())
        rows = rows.with_columns(score=1 / place.rank().over("user"))
    rows = rows.sort(*(["rank"] if "rank" in rows else []), -pl.col("score"), "item")
    return Reading(rows.select("user", "item", "score"), columns.note())


def read_exclusions(
    path: Path, settings: DatasetSettings, users: pl.Series = NO_IDS, items: pl.Series = NO_IDS
) -> Reading:
    """Read user and item. The user is null where the item is excluded for everyone."""
    columns = _open(path, settings, "", Context(ids=pl.concat([users, items]), may_be_a_list=True))
    table, user = columns.table, None
    if len(columns.free()) > 1:
        given = names.tiers(names.stem(str(settings.columns.user)))
        user = columns.find(USER._replace(names=(*given, *USER.names)))
    elif columns.named(names.USER):
        columns.doubt("item", "it lists users, and must list items or pairs")
    item = _ids(columns, Role("item", (ITEM.names[0], *names.ID, ITEM.names[1])), settings)
    # An exclusion that is misread fails in silence, so the other tables must bear the reading out.
    if user is None or table.header is None:
        of_users = columns.holding(lambda cells: cells.is_in(users.implode()).all())
        elsewhere = columns.holding(
            lambda cells: cells.is_in(items.implode()).any(), range(len(table.columns))
        )
        if (user is None and of_users) or (elsewhere and columns.taken["item"] not in elsewhere):
            malformed(table.name, "its columns are unclear. Give it the header user,item or item.")
    owners = pl.lit(None, pl.String) if user is None else values.ids(table, user, optional=True)
    return Reading(pl.select(user=owners, item=item), columns.note())
