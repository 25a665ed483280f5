"""Telling likes from dislikes."""

import numpy as np
import polars as pl

from stepout.errors import InputError

_HIGHEST_RATING_SCALE = 10
_YES_OR_NO = [-1.0, 0.0, 1.0]

SIGNALS: dict[str, pl.DataType | type] = {
    "rating": pl.Float64,
    "count": pl.Float64,
    "liked": pl.Boolean,
}
"""The columns that can make a row a dislike."""


def least_liked(ratings: pl.Series, min_rating: float | None) -> float:
    """Return the lowest rating that is a like, on the scale of these ratings."""
    if min_rating is not None:
        return min_rating
    highest = float(ratings.drop_nulls().to_numpy().max(initial=0))
    return highest / 2 if highest <= _HIGHEST_RATING_SCALE else 0


def scale_warnings(ratings: pl.Series, min_rating: float | None) -> list[str]:
    """Warn of ratings that differ, but whose scale is too long to tell where dislikes end."""
    values = ratings.drop_nulls().to_numpy()
    lowest, highest = values.min(initial=np.inf), values.max(initial=0)
    if min_rating is not None or lowest == highest or highest <= _HIGHEST_RATING_SCALE:
        return []
    return [
        f"The ratings run from {lowest:g} to {highest:g}, which is no usual scale, so even low "
        "ones count as likes. Set dataset.min_rating to the lowest like, or if they are counts, "
        "name their column with dataset.columns.count."
    ]


def is_liked(least: float | pl.Expr) -> pl.Expr:
    """A row is a like unless its rating is low, its count negative or its event a dislike."""
    signs = pl.col("rating") >= least, pl.col("count") >= 0, pl.col("liked")
    return pl.all_horizontal(sign.fill_null(True) for sign in signs)


def require_most_kept(rows: pl.DataFrame, min_rating: float | None, count_named: bool) -> None:
    """Refuse a default rule that would drop most rows, for it has probably misread its column.

    A column of yes and no cannot be misread, and sampled negatives outnumber their positives.
    """

    def drops_most(column: str, dropped: pl.Series) -> bool:
        return 2 * dropped.sum() > len(rows) and not rows[column].is_in(_YES_OR_NO).all()

    least = least_liked(rows["rating"], min_rating)
    if min_rating is None and drops_most("rating", low := rows["rating"] < least):
        raise InputError(
            f"{low.sum():,} of the {len(rows):,} rows have a rating under {least:g}, and would be "
            f"dropped as dislikes. If they are dislikes, set dataset.min_rating={least:g}. If they "
            "are interactions, as where 0 means unrated, set "
            f"dataset.min_rating={rows['rating'].to_numpy()[low.fill_null(False)].min():g} "
            "or dataset.columns.rating=none."
        )
    if not count_named and drops_most("count", low := rows["count"] <= 0):
        raise InputError(
            f"{low.sum():,} of the {len(rows):,} rows have a count or weight of 0 or below, and "
            "would be dropped. If that is right, name the column with dataset.columns.count. If "
            "they are interactions, set dataset.columns.count=none."
        )
