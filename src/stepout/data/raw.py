"""A data set as its files give it: ids are text, and nothing is dropped yet."""

from dataclasses import dataclass, field

import polars as pl


def _no_rows(*columns: str) -> pl.LazyFrame:
    return pl.LazyFrame(schema=dict.fromkeys(columns, pl.String))


@dataclass(frozen=True)
class Raw:
    """A column of ids may be plain text, or of the type `CODED_ID`."""

    interactions: pl.LazyFrame
    """user, item, and any of: rating, count, event_weight, time (all numbers), liked, and part.

    `liked` is false for a dislike in an event log, and `part` is train, valid or test.
    """
    links: pl.LazyFrame = field(default_factory=lambda: _no_rows("source", "target"))
    """source, target, and perhaps trust (a number)."""
    texts: pl.LazyFrame = field(default_factory=lambda: _no_rows("user", "item", "text"))
    """What users wrote about items: text, beside the columns of its interaction."""
    items: pl.LazyFrame = field(default_factory=lambda: _no_rows("item", "name", "text"))
    """The items' own names and descriptions: item, name, text."""
    candidates: pl.DataFrame | None = None
    """Another system's lists: user, item, score, with each user's rows best first."""
    held_out: tuple[str, ...] = ()
    """Which of the parts "valid" and "test" the data set gives itself."""
    links_make_users: bool = True
    """Whether someone with links and no interactions is a user."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Rows that the reader left out, by reason."""
    notes: tuple[str, ...] = ()
    """What the reader decided, for the user to check."""
