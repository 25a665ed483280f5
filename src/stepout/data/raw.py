"""A data set as its files give it: ids are text, and nothing is dropped yet."""

from dataclasses import dataclass, field

import polars as pl


def _no_rows(*columns: str) -> pl.LazyFrame:
    return pl.LazyFrame(schema=dict.fromkeys(columns, pl.String))


@dataclass(frozen=True)
class Raw:
    """A column of ids may be plain text, or of the type `CODED_ID`."""

    interactions: pl.LazyFrame
    """The columns are user, item, and any of rating, count, event_weight, time, liked and part.

    The first four of those are numbers. `liked` is false for a dislike in an event log, and `part`
    is train, valid or test.
    """
    links: pl.LazyFrame = field(default_factory=lambda: _no_rows("source", "target"))
    """The columns are source, target, and perhaps trust, which is a number."""
    texts: pl.LazyFrame = field(default_factory=lambda: _no_rows("user", "item", "text"))
    """This holds what users wrote about items: text, beside the columns of its interaction."""
    items: pl.LazyFrame = field(default_factory=lambda: _no_rows("item", "name", "text"))
    """This holds the items' own names and descriptions: item, name and text."""
    candidates: pl.DataFrame | None = None
    """These are another system's lists: user, item and score, with each user's rows best first."""
    held_out: tuple[str, ...] = ()
    """The data set itself gives these of the parts "valid" and "test"."""
    links_make_users: bool = True
    """If this is true, someone with links and no interactions is a user."""
    dropped: dict[str, int] = field(default_factory=dict)
    """This counts the rows that the reader left out, by reason."""
    notes: tuple[str, ...] = ()
    """These say what the reader decided, for the user to check."""
