"""The user's own files."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from stepout.config import DatasetSettings
from stepout.data.raw import Raw
from stepout.data.tables.readers import (
    Reading,
    read_interactions,
    read_items,
    read_links,
    read_lists,
)


def read(folder: Path, settings: DatasetSettings) -> Raw:
    notes = []

    def noted(reading: Reading) -> pl.LazyFrame:
        notes.append(reading.note)
        return reading.rows.lazy()

    given = {"train": settings.interactions, "valid": settings.valid, "test": settings.test}
    parts = {
        part: noted(read_interactions(path, settings.columns)).with_columns(part=pl.lit(part))
        for part, path in given.items()
        if path is not None
    }
    rows = pl.concat(parts.values(), how="diagonal")
    raw = Raw(rows, held_out=tuple(part for part in parts if part != "train"))
    if "text" in rows.collect_schema():
        # A held-out file's text must not pass for a training pair's, even if it repeats the pair.
        raw = replace(raw, texts=rows.filter(pl.col("part") == "train"))
    if settings.links is not None:
        raw = replace(raw, links=noted(read_links(settings.links, settings.columns)))
    if settings.items is not None:
        raw = replace(raw, items=noted(read_items(settings.items, settings.columns)))
    if settings.candidates is not None:
        raw = replace(
            raw, candidates=noted(read_lists(settings.candidates, settings.columns)).collect()
        )
    return replace(raw, notes=tuple(notes))
