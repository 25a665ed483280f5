"""What the stage scripts share: the settings from params.yaml, and the run's folder."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from stepout.engine.execution import execute
from stepout.errors import plain_failures
from stepout.runs.folder import Folder
from stepout.settings.points import Point, all_points, named
from stepout.settings.schema import Settings, checked

CHECKOUT = Path(os.environ.get("DVC_ROOT", "."))
"""The real one, also while an experiment runs in a copy."""


@contextmanager
def stage() -> Iterator[tuple[Settings, Folder]]:
    with plain_failures():
        values = yaml.safe_load(Path("params.yaml").read_bytes())
        del values["derived"]
        for key, path in checked(values).paths().items():
            section, name = key.split(".")
            # An experiment's copy of the checkout has none of the files that git ignores.
            values[section][name] = path if path.exists() else CHECKOUT / path
        settings = checked(values)
        yield settings, Folder(Path("runs", settings.dataset.name))


def point_given(settings: Settings) -> Point:
    return named(all_points(settings), sys.argv[1])


def run(step: str) -> None:
    """Run a step, for the point that the command line names, if any."""
    with stage() as (settings, folder):
        execute(step, settings, folder, point_given(settings) if sys.argv[1:] else None)
