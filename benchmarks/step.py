"""Run one step in ./run, and print its seconds as JSON.

    python benchmarks/step.py STEP[@POINT] key=value ...

Exact top-N grows with users × items, so its seconds stand apart. Training counts by the epoch.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest.mock import patch

from stepout.atomic import read_json
from stepout.compose import composed
from stepout.config import checked
from stepout.folder import Folder
from stepout.kernels.best import best_items
from stepout.points import all_points, named
from stepout.steps import check
from stepout.steps.execution import execute


def clocked(function: Callable[..., Any], times: list[float]) -> Callable[..., Any]:
    def call(*inputs: Any) -> Any:
        started = perf_counter()
        result = function(*inputs)
        times.append(perf_counter() - started)
        return result

    return call


def main() -> None:
    step, _, point = sys.argv[1].partition("@")
    settings, folder = checked(composed(sys.argv[2:])), Folder(Path("run"))
    ranking: list[float] = []
    if step == "download":
        check.run(settings, folder)
    with patch("stepout.ranking.top_n.best_items", clocked(best_items, ranking)):
        execute(step, settings, folder, named(all_points(settings), point) if point else None)
    own = read_json(folder.timing(step, point or None))[0]
    print(json.dumps([(own["seconds"] - sum(ranking)) / (own["epochs"] or 1), sum(ranking)]))


if __name__ == "__main__":
    main()
