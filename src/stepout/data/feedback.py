"""What the ratings and the events in a table mean."""

import polars as pl

from stepout.data.tables.table import Table
from stepout.data.tables.values import numbers, texts
from stepout.errors import InputError
from stepout.settings.schema import EventSettings

_POSITIVE = (
    r"^(?:item|page|product|detail)?(?:view|pv|click|purchase|buy|bought|order|transaction|like|"
    r"love|cart|addtocart|addedtocart|checkout|fav|favou?rite|(?:addto)?wishlist|bookmark|save|"
    r"share|play|listen|watch|read|visit|checkin|download|install|follow|subscribe|upvote|open)"
    r"(?:s|d|ed)?(?:item|product)?$"
)
_OTHER = r"^(?:dislike|unlike|remove|skip|hide|downvote|refund|return|cancel|impression|thumbs)"
_MOST_KINDS = 20


def _plain(kinds: pl.Series) -> pl.Series:
    return kinds.str.to_lowercase().str.replace_all(r"[\s_]|\b-", "")


def are_events(cells: pl.Series) -> bool:
    """Tell whether cells hold a few kinds, of which a good part are usual words for events."""
    usual = _plain(cells).str.contains(f"{_POSITIVE}|{_OTHER}")
    return cells.n_unique() <= _MOST_KINDS and usual.sum() >= len(cells) / 3


def liked(table: Table, column: int, settings: EventSettings) -> pl.Series:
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


def ratings(table: Table, column: int, set_the_scale: bool) -> pl.Series:
    """Read ratings. Where the highest sets the scale, one that is off the others' is refused."""
    found = numbers(table, column)
    for top in (5, 10) if set_the_scale else ():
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
