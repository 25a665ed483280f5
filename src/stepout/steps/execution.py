"""Running one step by its name, and timing it."""

from collections.abc import Callable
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
    effort = _with_cpu_fallback(run, settings, folder, *([point] if point else []))
    seconds, name = perf_counter() - started, point.name if point else None
    epochs, validating = effort or (None, 0.0)
    rows = [{"step": step, "point": name, "seconds": seconds - validating, "epochs": epochs}]
    if validating:
        rows.append({"step": "validate", "point": name, "seconds": validating, "epochs": None})
    write_json(folder.timing(step, name), rows)


def _with_cpu_fallback(
    run: Callable[..., Effort | None], settings: Settings, *rest: object
) -> Effort | None:
    try:
        return run(settings, *rest)
    except RuntimeError as error:
        from stepout.steps.machine import is_gpu_error, leave_gpu

        if not is_gpu_error(settings.device, error):
            raise
        leave_gpu(settings.device, error)
    return run(settings.model_copy(update={"device": "cpu"}), *rest)
