"""What the ratings, counts and events in a table mean."""

from typing import cast

import polars as pl

from stepout.data.tables import names
from stepout.data.tables.columns import Columns, Role, are_numbers
from stepout.data.tables.table import Table
from stepout.data.tables.values import as_numbers, numbers, texts
from stepout.errors import InputError
from stepout.settings.schema import DatasetSettings, EventSettings

_POSITIVE = (
    r"^(?:item|page|product|detail)?(?:view|pv|click|purchase|buy|bought|order|transaction|like|"
    r"love|cart|addtocart|addedtocart|checkout|fav|favou?rite|(?:addto)?wishlist|bookmark|save|"
    r"share|play|listen|watch|read|visit|checkin|download|install|follow|subscribe|upvote|open)"
    r"(?:s|d|ed)?(?:item|product)?$"
)
_OTHER = r"^(?:dislike|unlike|remove|skip|hide|downvote|refund|return|cancel|impression|thumbs)"
_MOST_KINDS = 20


def read_feedback(
    columns: Columns, settings: DatasetSettings, sets_scale: bool
) -> dict[str, pl.Series]:
    """Read any of rating, count, and an event log's `liked` and `event_weight`."""
    table, found = columns.table, {}
    if (event := columns.find(Role("event", names.EVENT, _are_events, _are_events))) is not None:
        found["liked"] = _liked(table, event, settings.events)
        if settings.events.weights:
            found["event_weight"] = _weights(table, event, settings.events)
    elif settings.events.weights:
        raise InputError(f"{table.name} has no column of events for dataset.events.weights.")
    if (rating := columns.find(Role("rating", names.RATING, _are_ratings))) is not None:
        found["rating"] = _ratings(table, rating, sets_scale and settings.min_rating is None)
    if (count := columns.find(Role("count", names.COUNT, _are_signs))) is not None:
        found["count"] = numbers(table, count)
    if not columns.names and {"rating", "count"}.isdisjoint(columns.taken | columns.given):
        _refuse_unexplained_numbers(columns)
    return found


def _refuse_unexplained_numbers(columns: Columns) -> None:
    """One further column of positive numbers changes nothing, whatever it means. Others might."""
    # In a wide table, fractions are such things as coordinates.
    further = columns.holding(are_numbers if len(columns.table.columns) == 3 else _are_whole)
    not_positive = columns.holding(lambda cells: (as_numbers(cells) <= 0).any(), further)
    if len(further) > 1 or not_positive:
        columns.doubt("count", "further columns could be counts, ratings or ids", further)


def _are_whole(cells: pl.Series) -> bool:
    return (as_numbers(cells) % 1).eq_missing(0).all()


def _are_signs(cells: pl.Series) -> bool:
    return as_numbers(cells).is_in([-1.0, 0.0, 1.0]).sum() == len(cells)


def _are_ratings(cells: pl.Series) -> bool:
    """Tell whether three in four cells are tenths from 0 to 10, for a few may be typing errors."""
    values = as_numbers(cells)
    on_scale = values.is_between(0, 10) & ((values - values.round(1)).abs() < 1e-4)
    return on_scale.sum() >= 0.75 * len(cells) and not _are_signs(cells)


def _plain(kinds: pl.Series) -> pl.Series:
    """Spell "Add to cart", "add_to_cart" and "add-to-cart" alike."""
    return kinds.str.to_lowercase().str.replace_all(r"[\s_]|\b-", "")


def _are_events(cells: pl.Series) -> bool:
    """Tell whether cells hold a few kinds, of which a good part are usual words for events."""
    usual = _plain(cells).str.contains(f"{_POSITIVE}|{_OTHER}")
    return cells.n_unique() <= _MOST_KINDS and usual.sum() >= len(cells) / 3


def _weights(table: Table, column: int, settings: EventSettings) -> pl.Series:
    """Return the weight of each row's kind of event, which is 1 for a kind that is not listed."""
    listed = _plain(pl.Series(settings.interactions, dtype=pl.String))
    weights = dict(zip(listed, settings.weights, strict=True))
    return _plain(texts(table, column)).replace_strict(weights, default=1, return_dtype=pl.Float64)


def _liked(table: Table, column: int, settings: EventSettings) -> pl.Series:
    """Return true for each row that is an interaction, false for a dislike, and else null."""
    kinds = texts(table, column).fill_null("empty")
    distinct = kinds.unique().sort()
    meanings = dict.fromkeys(_plain(distinct).filter(_plain(distinct).str.contains(_POSITIVE)), 1)
    for meaning, given in enumerate((settings.dislikes, settings.interactions, settings.neither)):
        meanings |= dict.fromkeys(_plain(pl.Series(given, dtype=pl.String)), meaning)
    if len(unknown := distinct.filter(~_plain(distinct).is_in(list(meanings)))):
        listed = ", ".join(map(repr, distinct.head(_MOST_KINDS)))
        raise InputError(
            f"{table.name}: {table.label(column)} holds the kinds of events {listed}, and it is "
            f"not plain what {', '.join(map(repr, unknown.head(_MOST_KINDS)))} should count as. "
            f"List each in one of dataset.events.interactions, dataset.events.dislikes and "
            f"dataset.events.neither, as in 'dataset.events.neither=[{unknown[0]}]'. "
            "To take every row as an interaction, set dataset.columns.event=none."
        )
    values = pl.Series([(False, True, None)[meanings[kind]] for kind in _plain(distinct)])
    return kinds.replace_strict(distinct, values, return_dtype=pl.Boolean)


def _ratings(table: Table, column: int, set_the_scale: bool) -> pl.Series:
    """Read ratings. Where the highest sets the scale, one that is off the others' is refused."""
    found = numbers(table, column)
    highest = cast(float, found.max() or 0) if set_the_scale else 0
    for top in (top for top in (5, 10) if top < highest):
        beyond = found.filter(found > top)
        rare = len(beyond) <= max(0.02 * found.count(), found.count() >= 20)
        if rare or (len(beyond) < found.count() / 2 and (beyond > 2 * top).all()):
            table.refuse(
                column,
                found > top,
                f"The other ratings end at {top}, and the highest decides what is a dislike. Mend "
                f"it, or set dataset.min_rating. "
                f"For counts, set dataset.columns.count={column + 1}.",
            )
    return found
