"""Reading a column as times. Only their order matters, so any unit will do."""

import warnings

import polars as pl

from stepout.data.tables.table import Table
from stepout.data.tables.values import present

_ISO = r"^\d{4}-\d\d-\d\d"
_DAY_AND_MONTH = r"^(\d\d?)[-/. ](\d\d?)[-/. ]\d{2,4}\b"
_SETTING = "dataset.columns.day_first"


def times(table: Table, column: int, day_first: bool | None) -> pl.Series:
    """Numbers that rise with time, null where missing."""
    if table.columns[column].dtype.is_temporal():
        return table.columns[column].to_physical().cast(pl.Float64)
    values = present(table, column)
    found = values.str.replace(r"^(\d+),(\d+)$", "$1.$2").cast(pl.Float64, strict=False)
    if found.count() <= values.count() / 2:
        if day_first is None:
            day_first = _day_first(table, column, values)
        found = _parsed(values, day_first)
    table.refuse(
        column,
        found.is_finite().ne_missing(True) & values.is_not_null(),
        "That is not a time like the others. To ignore the column, set dataset.columns.time=none.",
    )
    return found


def _day_first(table: Table, column: int, values: pl.Series) -> bool:
    first, second = (values.str.extract(_DAY_AND_MONTH, k).cast(pl.Int8) for k in (1, 2))
    if (first > 12).any():
        table.refuse(column, second > 12, "Other rows have the day first, and this one the month.")
        return True
    if (second > 12).any():
        return False
    # Nobody writes month.day.year.
    doubtful = (first != second) & ~values.str.contains(r"^\d+\.")
    table.refuse(
        column,
        doubtful,
        f"Is the day first, or the month? Set {_SETTING}=true or {_SETTING}=false.",
    )
    return True


def _parsed(values: pl.Series, day_first: bool) -> pl.Series:
    import pandas as pd

    distinct = values.drop_nulls().unique().sort()
    spelt = pd.Series(distinct.to_list(), dtype=object)
    seconds = pd.Series(float("nan"), spelt.index)
    numeric = distinct.str.contains(_DAY_AND_MONTH).to_numpy()
    iso = distinct.str.contains(_ISO).to_numpy()
    # From fast to slow: ISO, one inferred format, then each value by itself.
    attempts = [(iso, "ISO8601", False)] + [
        (group, spelling, first)
        for spelling in (None, "mixed")
        for group, first in ((numeric, day_first), (~numeric, False))
    ]
    for group, spelling, first in attempts:
        todo = spelt[group & seconds.isna()]
        with warnings.catch_warnings(action="ignore"):
            found = pd.to_datetime(todo, errors="coerce", dayfirst=first, utc=True, format=spelling)
        seconds[todo.index] = (found - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return values.replace_strict(
        distinct, pl.Series(seconds.to_numpy()), default=None, return_dtype=pl.Float64
    )
