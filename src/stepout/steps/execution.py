"""Running one step by its name, and timing it."""

from importlib import import_module
from time import perf_counter
from typing import NamedTuple

from stepout.atomic import write_json
from stepout.config import Settings
from stepout.folder import Folder
from stepout.points import Point


class Effort(NamedTuple):
    """What a step that trains reports."""

    epochs: int
    validation_seconds: float = 0.0


def execute(step: str, settings: Settings, folder: Folder, point: Point | None = None) -> None:
    """A step is imported only now, so that none pays for another's libraries."""
    run = import_module(f"{__package__}.{step}").run
    started = perf_counter()
    effort: Effort | None = run(settings, folder, point) if point else run(settings, folder)
    seconds, name = perf_counter() - started, point.name if point else None
    epochs, validating = effort or (None, 0.0)
    rows = [{"step": step, "point": name, "seconds": seconds - validating, "epochs": epochs}]
    if validating:
        rows.append({"step": "validate", "point": name, "seconds": validating, "epochs": None})
    write_json(folder.timing(step, name), rows)
