"""One module per layout of files. Each has `read(folder, settings) -> Raw`."""

from pathlib import Path

from stepout.data.raw import Raw
from stepout.data.sources import files, lastfm, yelp, yelp_open
from stepout.settings.schema import DatasetSettings

_READERS = {
    "files": files.read,
    "lastfm": lastfm.read,
    "yelp": yelp.read,
    "yelp_open": yelp_open.read,
}


def read(folder: Path, settings: DatasetSettings) -> Raw:
    return _READERS[settings.reader](folder, settings)
