"""Checking that two tables speak of the same users or items."""

import polars as pl

from stepout.data.vocabulary import distinct_ids
from stepout.errors import InputError

# Only a number, or an id with letters beyond ASCII, has more than one spelling.
_MAY_VARY = r"^[\d,]|[^\x00-\x7f]"


def require_shared(ids: pl.Series, known: pl.Series, table: str, kind: str) -> None:
    """Refuse a table that has none of the `known` ids, which are those in the interactions."""
    ids, known = distinct_ids(ids), distinct_ids(known)
    require_same_spelling(ids, known, table)
    if len(known) and not ids.is_in(known.implode()).any():
        samples = [series.sort().head(3).to_list() for series in (ids, known)]
        raise InputError(
            f"No {kind} id in the {table} has interactions. "
            f"The {table} have {samples[0]}, and the interactions have {samples[1]}."
        )


def require_same_spelling(ids: pl.Series, known: pl.Series, table: str) -> None:
    """Ids are matched as text. Where a spreadsheet wrote 1097 as 1,097, only some would match."""
    strangers = ids.filter(~ids.is_in(known.implode()))
    if strangers.is_empty() or not pl.concat([strangers, known]).str.contains(_MAY_VARY).any():
        return
    ours, theirs = (pl.DataFrame({"id": side, "bare": _bare(side)}) for side in (strangers, known))
    if len(twins := ours.join(theirs, "bare").sort("id")):
        raise InputError(
            f"The {table} have the id {twins['id'][0]!a}, and the interactions have "
            f"{twins['id_right'][0]!a}. Save the ids as text, spelt alike in both."
        )


def _bare(ids: pl.Series) -> pl.Series:
    """Compose the accents, and take away a number's thousands marks and its `.0`."""
    ids = ids.str.normalize("NFC").str.replace(r"^([\d,]+)\.0$", "$1")
    grouped = ids.str.contains(r"^[1-9]\d{0,2}([,.'\s]\d{3})+$").fill_null(False)
    return ids.str.replace_all(r"\D", "").zip_with(grouped, ids)
