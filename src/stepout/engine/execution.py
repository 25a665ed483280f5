"""Running one step by its name, and timing it."""

from collections.abc import Callable
from importlib import import_module
from time import perf_counter

from stepout.atomic import write_json
from stepout.runs.folder import Folder
from stepout.settings.points import Point
from stepout.settings.schema import Settings
from stepout.steps import TrainingReport


def execute(step: str, settings: Settings, folder: Folder, point: Point | None = None) -> None:
    """A step is imported only now, so that none pays for another's libraries."""
    run = import_module(f"stepout.steps.{step}").run
    started = perf_counter()
    effort = _with_cpu_fallback(run, settings, folder, *([point] if point else []))
    seconds, name = perf_counter() - started, point.name if point else None
    epochs, validating = effort or (None, 0.0)
    rows = [{"step": step, "point": name, "seconds": seconds - validating, "epochs": epochs}]
    if validating:
        rows.append({"step": "validate", "point": name, "seconds": validating, "epochs": None})
    write_json(folder.timing(step, name), rows)


def _with_cpu_fallback(
    run: Callable[..., TrainingReport | None], settings: Settings, *rest: object
) -> TrainingReport | None:
    try:
        return run(settings, *rest)
    except RuntimeError as error:
        from stepout.machine import is_gpu_error, leave_gpu

        if not is_gpu_error(settings.device, error):
            raise
        leave_gpu(settings.device, error)
    return run(settings.model_copy(update={"device": "cpu"}), *rest)
