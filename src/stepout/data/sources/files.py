"""The user's own files."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from stepout.data.raw import Raw
from stepout.data.tables.readers import Reading, read_items, read_links, read_lists, read_parts
from stepout.data.vocabulary import distinct_ids, with_coded_ids
from stepout.settings.schema import DatasetSettings


def read(folder: Path, settings: DatasetSettings) -> Raw:
    notes, other_events = [], 0

    def noted(reading: Reading) -> pl.DataFrame:
        notes.append(reading.note)
        return with_coded_ids(reading.rows.lazy())

    given = {"train": settings.interactions, "valid": settings.valid, "test": settings.test}
    paths, parts = {part: path for part, path in given.items() if path is not None}, {}
    for part, reading in read_parts(paths, settings).items():
        parts[part], others = _without_other_events(noted(reading).with_columns(part=pl.lit(part)))
        other_events += others
    # The test file must not decide how another file is read.
    known = pl.concat(rows.select("user", "item") for part, rows in parts.items() if part != "test")
    users, items = distinct_ids(known["user"]), distinct_ids(known["item"])
    rows = pl.concat(parts.values(), how="diagonal").lazy()
    raw = Raw(
        rows,
        held_out=tuple(part for part in parts if part != "train"),
        dropped={"other_events": other_events} if other_events else {},
    )
    if "text" in rows.collect_schema():
        # A held-out file's text must not pass for a training pair's, even if it repeats the pair.
        raw = replace(raw, texts=rows.filter(pl.col("part") == "train"))
    if settings.links is not None:
        raw = replace(raw, links=noted(read_links(settings.links, settings, users)).lazy())
    if settings.items is not None:
        raw = replace(raw, items=noted(read_items(settings.items, settings, items)).lazy())
    if settings.candidates is not None:
        raw = replace(raw, candidates=noted(read_lists(settings.candidates, settings, users)))
    return replace(raw, notes=tuple(notes))


def _without_other_events(rows: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Drop and count the events that are neither interactions nor dislikes."""
    return (rows.drop_nulls("liked"), rows["liked"].null_count()) if "liked" in rows else (rows, 0)
