"""Reading a column as ids, text or numbers."""

import polars as pl

from stepout.data.tables.table import Table

_MISSING = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-"]
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def texts(table: Table, column: int) -> pl.Series:
    """Null where empty."""
    values = table.columns[column]
    if isinstance(values.dtype, pl.List):
        values = values.cast(pl.List(pl.String)).list.join(", ")
    elif values.dtype.is_nested():
        table.refuse(column, values.is_not_null(), "That is not a plain value.")
    return values.cast(pl.String).str.strip_chars().replace("", None)


def ids(table: Table, column: int) -> pl.Series:
    """Exactly as written, but for spaces around them."""
    values, found = table.columns[column], texts(table, column)
    if values.dtype.is_float():
        # pandas turns whole numbers into floats at the slightest cause.
        exact = 2 ** (53 if values.dtype == pl.Float64 else 24)
        table.refuse(column, values.is_nan(), "Every row needs an id.")
        table.refuse(column, values.abs() > exact, "A float cannot hold so long an id: use text.")
        found = values.cast(pl.Int64).cast(pl.String).zip_with(values % 1 == 0, found)
    table.refuse(column, found.is_null() | (found == "-"), "Every row needs an id.")
    return found


def present(table: Table, column: int) -> pl.Series:
    """The texts, with null for the usual ways to say that a value is missing."""
    values = texts(table, column)
    return values.set(values.str.to_lowercase().is_in(_MISSING).fill_null(False), None)


def as_numbers(values: pl.Series) -> pl.Series:
    """Null for what is no number.

    A lone comma is taken as a decimal one. That reads 1,234 as 1.234, which is harmless: ratings
    have no thousands, and of a count only the sign matters. For the rest there is `amounts`.
    """
    numbers = values.cast(pl.Float64, strict=False)
    if numbers.null_count() > values.null_count():
        spelt = values.str.normalize("NFKC").str.to_lowercase().replace(_WORDS)
        spelt = spelt.str.replace_all("\N{MINUS SIGN}", "-").str.replace_all(
            r"(\d)[ ']?(\d{3})", "$1$2"
        )
        for _ in range(3):  # 1.234.567,8: each separator but the last groups thousands
            spelt = spelt.str.replace(r"(\d)[.,](\d{3}[.,])", "$1$2")
        numbers = spelt.str.replace(",", ".").cast(pl.Float64, strict=False)
    return numbers.set(numbers.is_infinite().fill_null(False), None)


def numbers(table: Table, column: int) -> pl.Series:
    """Null where missing."""
    values = present(table, column)
    found = as_numbers(values)
    table.refuse(column, found.is_null() & values.is_not_null(), "That is not a number.")
    return found


def amounts(table: Table, column: int) -> pl.Series:
    """Numbers whose size matters, with none missing."""
    written, found = texts(table, column), numbers(table, column)
    table.refuse(column, found.is_null(), "Every row needs a number there.")
    doubtful = written.str.contains(r"^-?[1-9]\d{0,2},\d{3}$")
    if not (written.str.contains(r"^-?\d+,\d+$") & ~doubtful).any():
        table.refuse(column, doubtful, "Is that a decimal comma? Save it without thousands marks.")
    return found
