"""Training under DVC with `runner=dask`.

DVC runs one stage at a time. So the first training stage has the cluster train every model that
is out of date, into a folder on the side, and each stage takes its own model from there.
"""

import json
import subprocess
import sys

from params_file import training_stage
from stepout.engine.ledger import Ledger
from stepout.engine.plan import Step, plan
from stepout.runs.folder import Folder
from stepout.settings.points import Point, trained_points
from stepout.settings.schema import Settings


def train_ahead(settings: Settings, folder: Folder, point: Point) -> None:
    aside = Folder(folder.root / ".ahead")
    steps, places = _trainings(settings, folder), _trainings(settings, aside)
    inputs, ready = Ledger(folder), Ledger(aside)
    keys = {name: inputs.key(step, settings) for name, step in steps.items()}
    missing = {name for name, step in steps.items() if not ready.holds(step, keys[name])}
    if point.name in missing:
        from stepout.engine.cluster import spread

        others = {p for p in trained_points(settings) if p.name in missing and p != point}
        wanted = {point.name, *_out_of_date(others, settings)}
        for name in wanted:
            ready.discard(places[name])
        for step in spread(
            [steps[name] for name in steps if name in wanted], settings, folder, aside
        ):
            assert step.point is not None
            ready.record(places[step.point.name], keys[step.point.name])
    ready.copy_to(folder.root, steps[point.name])
    ready.discard(places[point.name])


def _trainings(settings: Settings, folder: Folder) -> dict[str, Step]:
    steps = plan(settings, folder)
    return {step.point.name: step for step in steps if step.name == "train" and step.point}


def _out_of_date(points: set[Point], settings: Settings) -> list[str]:
    """As DVC sees it. It cannot be asked about the stage that it is running."""
    if not points:
        return []
    stages = [f"{training_stage(point, settings)}@{point.name}" for point in points]
    command = [sys.executable, "-m", "dvc", "status", "--json", *stages]
    changed = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return [stage.partition("@")[2] for stage in changed]
