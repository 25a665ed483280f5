"""HetRec 2011 Last.fm. The tags that a user gave an artist are that pair's text."""

from pathlib import Path

import polars as pl

from stepout.data.raw import Raw
from stepout.data.tables.readers import read_interactions, read_items, read_links
from stepout.settings.schema import ColumnSettings, DatasetSettings


def read(folder: Path, settings: DatasetSettings) -> Raw:
    columns = ColumnSettings(text="tagID", item_id="tagID", item_name="tagValue")
    of_tags = settings.model_copy(update={"columns": columns})
    tagged = read_interactions(folder / "user_taggedartists.dat", of_tags)
    tags = read_items(folder / "tags.dat", of_tags)
    texts = (
        tagged.rows.join(tags.rows.select(text="item", tag="name"), on="text")
        .group_by("user", "item")
        .agg(text=pl.col("tag").sort().str.join(" "))
    )
    return Raw(
        read_interactions(folder / "user_artists.dat", settings).rows.lazy(),
        read_links(folder / "user_friends.dat", settings).rows.lazy(),
        texts.lazy(),
        read_items(folder / "artists.dat", settings).rows.lazy(),
    )
