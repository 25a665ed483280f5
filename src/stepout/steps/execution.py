"""Running one step by its name, and timing it."""

from collections.abc import Callable
from importlib import import_module
from time import perf_counter
from typing import NamedTuple

from stepout.atomic import write_json
from stepout.config import Settings
from stepout.errors import SettingsError
from stepout.folder import Folder
from stepout.points import Point
from stepout.progress import say


class Effort(NamedTuple):
    """What a step that trains reports."""

    epochs: int
    validation_seconds: float = 0.0


def execute(step: str, settings: Settings, folder: Folder, point: Point | None = None) -> None:
    """A step is imported only now, so that none pays for another's libraries."""
    run = import_module(f"{__package__}.{step}").run
    started = perf_counter()
    effort = _where_it_fits(run, settings, folder, *([point] if point else []))
    seconds, name = perf_counter() - started, point.name if point else None
    epochs, validating = effort or (None, 0.0)
    rows = [{"step": step, "point": name, "seconds": seconds - validating, "epochs": epochs}]
    if validating:
        rows.append({"step": "validate", "point": name, "seconds": validating, "epochs": None})
    write_json(folder.timing(step, name), rows)


def _where_it_fits(
    run: Callable[..., Effort | None], settings: Settings, *rest: object
) -> Effort | None:
    try:
        return run(settings, *rest)
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError":  # torch's, which most steps do not import
            raise
        if settings.device != "auto":
            raise SettingsError(
                "The GPU ran out of memory. Use device=auto or device=cpu."
            ) from error
    say("The GPU ran out of memory, so this step starts again on the CPU.")
    return run(settings.model_copy(update={"device": "cpu"}), *rest)
