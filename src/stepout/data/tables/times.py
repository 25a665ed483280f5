"""Finding a table's times, and reading them."""

import re
import warnings
from itertools import product

import numpy as np
import polars as pl

from stepout.data.tables import names
from stepout.data.tables.columns import Columns, Role, mostly
from stepout.data.tables.table import Table
from stepout.data.tables.values import on_all_cores, present, texts

_ISO = r"^\d{4}-\d\d-\d\d"
_DAY_AND_MONTH = r"^(\d\d?)[-/. ](\d\d?)[-/. ]\d{2,4}\b"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"(?i)^(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|(?:[a-z]{{3,9}},? )?"
    rf"(?:{_MONTH} \d\d?\w*,? [\d: +A-Z]*\d{{4}}|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}))(?:$|[T ,])"
)
_DAY = r"^[^:]*$|00:00:00(?:\.0+)?$"
_CLOCK = r"(?i)^\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|[+-][\d:]+)?$"
# From 1989 to 2033 in seconds, or a thousandth of them and so on, or written as 20240131.
_TIMESTAMP = r"^(?:(?:[6-9]|1\d)\d{8}(?:\d{3}){0,3}(?:[.,]\d+)?|(?:19|20)\d\d[01]\d[0-3]\d)$"
_DURATION = re.compile("(?i)dur|len|run|elapsed|spent|played|watched")
_SECOND, _YEAR = np.timedelta64(1, "s"), 365.2425 * 86_400
_SETTING = "dataset.columns.day_first"
are_dates, are_times = mostly(_DATE), mostly(f"{_DATE}|{_TIMESTAMP}")
_TIME = Role("time", names.TIME, are_times, are_dates)


def read_times(columns: Columns, day_first: bool | None) -> pl.Series | None:
    dates, table = columns.holding(are_dates), columns.table
    # Under a name such as `time` may stand the hour of the day, or a duration.
    misnamed = dates and not columns.holding(are_times, columns.named(_TIME))
    time = columns.find(_TIME._replace(names=()) if misnamed else _TIME)
    if time is None:
        return None
    if columns.holding(mostly(_CLOCK), [time]):
        columns.doubt("time", f"{table.label(time)} holds times of the day, and no date", dates)
    clocks = [k for k in columns.holding(mostly(_CLOCK)) if not _DURATION.search(table.label(k))]
    if len(clocks) == 1 and columns.holding(mostly(_DAY), [time]):
        columns.taken["time of day"] = clocks[0]
    return _seconds(table, time, columns.taken.get("time of day"), day_first)


def _seconds(table: Table, column: int, clock: int | None, day_first: bool | None) -> pl.Series:
    """Return seconds since 1970, or numbers as they are. `clock` holds the time of the day."""
    if clock is None and table.columns[column].dtype in (pl.Date, pl.Datetime):
        return _without_placeholders(table.columns[column].dt.epoch("us") / 1e6)
    values = texts(table, column)
    if clock is not None:
        hours = present(texts(table, clock)).fill_null("00:00")
        values = present(values).str.replace(r"[ T]00:00:00(\.0+)?$", "") + " " + hours
    first = values.drop_nulls().head(1).str.join()[0]
    # polars is quick only where it is told the format.
    if plain := re.fullmatch(_ISO + r"(?:([ T])\d\d:\d\d:\d\d(Z?))?", first):
        form = "%Y-%m-%d" + (f"{plain[1]}%H:%M:%S{plain[2]}" if plain[1] else "")
        moments = pl.first().str.to_datetime(form, strict=False, cache=False)
        found = on_all_cores(values, moments.to_physical() / 1e6)
    else:
        found = values.cast(pl.Float64, strict=False).fill_nan(None)
    if found.null_count() > values.null_count():
        values = present(values.str.replace(r"^0000-00-00.*|^0?0/0?0/0+\b.*", "null"))
        found = values.str.replace(r"^(\d+),(\d+)$", "$1.$2").cast(pl.Float64, strict=False)
        if found.count() <= values.count() / 2:
            found = _parsed(values, _day_first(table, column, values, day_first))
        problem = "That is not a time like the others. To ignore it, set dataset.columns.time=none."
        table.refuse(column, found.is_finite().ne_missing(True) & values.is_not_null(), problem)
    return _without_placeholders(found)


def _without_placeholders(found: pl.Series) -> pl.Series:
    """Databases write "unknown" and "never" as the epoch, or as a year such as 1 or 9999."""
    seconds = pl.first()
    odd = on_all_cores(
        found, ~seconds.is_between(-69 * _YEAR, 128 * _YEAR) | (seconds.abs() < 86_400)
    )
    # Many different such values are no placeholders, but times in another unit.
    are_few = odd.any() and not odd.all() and found.filter(odd).n_unique() <= 5
    if are_few and (found > 10 * _YEAR).any():
        return found.set(odd.fill_null(False), None)
    return found


def _day_first(table: Table, column: int, values: pl.Series, given: bool | None) -> bool:
    if given is not None:
        return given
    first, second = (values.str.extract(_DAY_AND_MONTH, k).cast(pl.Int8) for k in (1, 2))
    if (first > 12).any():
        table.refuse(column, second > 12, "Other rows have the day first, and this one the month.")
    elif (second > 12).any():
        return False
    else:  # Nobody writes month.day.year.
        doubtful = (first != second) & ~values.str.contains(r"^\d+\.")
        table.refuse(column, doubtful, f"Is the day first? Set {_SETTING}=true or false.")
    return True


def _parsed(values: pl.Series, day_first: bool) -> pl.Series:
    import pandas as pd

    distinct = values.drop_nulls().unique().sort()
    spelt, seconds = distinct.to_numpy(), np.full(len(distinct), np.nan)
    numeric, iso = (distinct.str.contains(form).to_numpy() for form in (_DAY_AND_MONTH, _ISO))
    # From fast to slow: ISO, one inferred format, then each value by itself.
    for form, group in (("ISO8601", iso), *product((None, "mixed"), (numeric, ~numeric))):
        todo, first = group & np.isnan(seconds), day_first and group is numeric
        with warnings.catch_warnings(action="ignore"):
            found = pd.to_datetime(spelt[todo], "coerce", first, utc=True, format=form)
        seconds[todo] = (found.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / _SECOND
    return values.replace_strict(distinct, pl.Series(seconds), default=None)
