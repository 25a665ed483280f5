"""The paper's Yelp data, in the split that Wu et al. (2019) published."""

from pathlib import Path

import polars as pl

from stepout.data.raw import Raw
from stepout.data.tables.readers import read_interactions, read_links
from stepout.settings.schema import DatasetSettings

_PARTS = {"train": "yelp.train.rating", "valid": "yelp.val.rating", "test": "yelp.test.rating"}


def read(folder: Path, settings: DatasetSettings) -> Raw:
    parts = [
        read_interactions(folder / file, settings).rows.with_columns(part=pl.lit(part))
        for part, file in _PARTS.items()
    ]
    return Raw(
        pl.concat(parts, how="diagonal").lazy(),
        read_links(folder / "yelp.links", settings).rows.lazy(),
        held_out=("valid", "test"),
    )
