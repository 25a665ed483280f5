"""Running one task, and timing it."""

from time import perf_counter

from stepout.atomic import write_json
from stepout.engine.plan import Task
from stepout.settings.schema import WITHOUT_EFFECT, Settings
from stepout.steps import TrainingReport


def execute(task: Task, settings: Settings) -> None:
    """Run a task and record its time. If the GPU fails under `device=auto`, the CPU takes over."""
    started = perf_counter()
    try:
        report = _run(task, settings)
    except RuntimeError as error:
        from stepout.machine import is_gpu_error, leave_gpu

        if not is_gpu_error(settings.device, error):
            raise
        leave_gpu(settings.device, error)
    else:
        return _write_timing(task, perf_counter() - started, report)
    # Outside the handler, the failed attempt's memory has been freed.
    report = _run(task, settings.model_copy(update={"device": "cpu"}))
    return _write_timing(task, perf_counter() - started, report)


def _run(task: Task, settings: Settings) -> TrainingReport | None:
    """Run a step with only the settings that it declares, so that no cache can miss a change."""
    declared = settings.restricted_to(*task.settings, *WITHOUT_EFFECT)
    return task.step.run(declared, task.folder, *([task.point] if task.point else []))


def _write_timing(task: Task, seconds: float, report: TrainingReport | None) -> None:
    epochs, validating = report or (None, 0.0)
    point = task.point.name if task.point else None
    rows = [
        {"step": task.step.name, "point": point, "seconds": seconds - validating, "epochs": epochs}
    ]
    if validating:
        rows.append({"step": "validate", "point": point, "seconds": validating, "epochs": None})
    write_json(task.timing, rows)
