"""Run one step in ./run, and print what it took as JSON.

    python benchmarks/step.py STEP[@POINT] TIMES key=value ...

The last of so many TIMES counts. Exact top-N and the epochs of training stand apart from the rest.
"""

import json
import resource
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any
from unittest.mock import patch

from measuring import gib
from stepout.engine import check
from stepout.engine.execution import execute
from stepout.engine.plan import Task, step_named
from stepout.kernels.best import best_items
from stepout.runs.folder import Folder
from stepout.settings.compose import composed
from stepout.settings.points import all_points, named
from stepout.settings.schema import checked


def main() -> None:
    step, _, point = sys.argv[1].partition("@")
    settings, folder = checked(composed(sys.argv[3:])), Folder(Path("run"))
    ranking, training = [], []

    def ranked(*inputs: Any) -> Any:
        started = perf_counter()
        result = best_items(*inputs)
        ranking.append(perf_counter() - started)
        return result

    def trained(*inputs: Any) -> Iterator[Any]:
        """The first epoch builds the model, and counts with the rest of the step."""
        started = None
        for result in epochs(*inputs):
            if started:
                training.append(perf_counter() - started)
            yield result
            started = perf_counter()

    if step == "download":
        check.run(settings, folder)
    if step == "train":
        loop = import_module("stepout.training.loop")
        epochs, loop.epochs = loop.epochs, trained
    task = Task(step_named(step), folder, named(all_points(settings), point) if point else None)
    import_module("stepout.training.loop" if step in ("train", "refit") else task.step.module)
    idle = gib(resource.getrusage(resource.RUSAGE_SELF))
    for _ in range(int(sys.argv[2])):
        ranking.clear()
        training.clear()
        started = perf_counter()
        with patch("stepout.ranking.top_n.best_items", ranked):
            execute(task, settings)
        seconds = perf_counter() - started
    parts = {"": seconds - sum(ranking) - sum(training), "top-N": sum(ranking)}
    parts["an epoch"] = median(training or [0])
    print(json.dumps({"idle": idle, "seconds": parts}))


if __name__ == "__main__":
    main()
