"""One module per layout of files. Each has `read(folder, settings) -> Raw`."""

from importlib import import_module
from pathlib import Path

from stepout.data.raw import Raw
from stepout.settings.schema import DatasetSettings


def read(folder: Path, settings: DatasetSettings) -> Raw:
    raw: Raw = import_module(f"{__name__}.{settings.reader}").read(folder, settings)
    return raw
