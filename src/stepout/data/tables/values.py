"""Reading a column as ids, text or numbers."""

import polars as pl

from stepout.data.tables.table import Table

_MISSING = ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-"]
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def texts(table: Table, column: int) -> pl.Series:
    values = table.columns[column]
    if isinstance(values.dtype, pl.List):
        return ('"' + values.cast(pl.List(pl.String)).list.join('", "') + '"').replace('""', None)
    if values.dtype.is_nested():
        table.refuse(column, values.is_not_null(), "That is not a plain value.")
    return (
        values
        if values.dtype == pl.String
        else values.cast(pl.String).str.strip_chars().replace("", None)
    )


def ids(table: Table, column: int, optional: bool = False) -> pl.Series:
    values, found = table.columns[column], texts(table, column)
    if values.dtype.is_float():
        # pandas turns whole numbers into floats at the slightest cause.
        exact = 2 ** (53 if values.dtype == pl.Float64 else 24)
        table.refuse(column, values.is_nan(), "Every row needs an id.")
        table.refuse(column, values.abs() > exact, "A float cannot hold so long an id: use text.")
        found = values.cast(pl.Int64).cast(pl.String).zip_with(values % 1 == 0, found)
    if isinstance(values.dtype, pl.List) or found.head(100).str.contains(r"^\[.+, .+\]$").any():
        table.refuse(column, found.str.contains(","), "That is a list. Give each id its own row.")
    missing = found == "-"
    table.refuse(column, missing.fill_null(not optional), "Every row needs an id.")
    return found


def on_all_cores(values: pl.Series, conversion: pl.Expr) -> pl.Series:
    return values.to_frame().lazy().select(conversion).collect(engine="streaming").to_series()


def present(values: pl.Series) -> pl.Series:
    """Turn the usual ways to say that a value is missing into null."""
    return values.set(values.str.to_lowercase().is_in(_MISSING).fill_null(False), None)


def as_numbers(values: pl.Series) -> pl.Series:
    """Parse numbers in any locale's spelling, giving null for what is no number.

    A lone comma is taken as a decimal one. That reads 1,234 as 1.234, which is harmless: ratings
    have no thousands, and of a count only the sign matters. For the rest there is `amounts`.
    """
    numbers = on_all_cores(values, pl.first().cast(pl.Float64, strict=False))
    if numbers.null_count() > values.null_count():
        spelt = values.str.normalize("NFKC").str.to_lowercase().replace(_WORDS)
        spelt = spelt.str.replace_all("−", "-").str.replace_all(r"(\d)[ ']?(\d{3})", "$1$2")
        for _ in range(3):  # 1.234.567,8: each separator but the last groups thousands
            spelt = spelt.str.replace(r"(\d)[.,](\d{3}[.,])", "$1$2")
        numbers = spelt.str.replace(",", ".").cast(pl.Float64, strict=False)
    finite = numbers.is_finite()
    return numbers if finite.all() else numbers.set(~finite.fill_null(True), None)


def numbers(table: Table, column: int) -> pl.Series:
    found = as_numbers(values := texts(table, column))
    if found.null_count() > values.null_count():
        bad = found.is_null() & present(values).is_not_null()
        table.refuse(column, bad, "That is not a number.")
    return found


def amounts(table: Table, column: int) -> pl.Series:
    """Read numbers whose size matters. Other rows must show what the mark in 2.500 means."""
    written, found = texts(table, column), numbers(table, column)
    table.refuse(column, found.is_null(), "Every row needs a number there.")
    grouped = written.str.contains(r"^-?[1-9]\d{0,2}([.,]\d{3})+$")
    decimal_comma = (written.str.contains(r",\d+$") & ~grouped).any()
    dots = written.str.count_matches(".", literal=True)
    doubtful = (dots > 0) if decimal_comma or (dots > 1).any() else (dots == 0)
    problem = "Is that a decimal comma or point? Save the numbers without thousands marks."
    table.refuse(column, grouped & doubtful, problem)
    return found
