"""Training under DVC with `runner=dask`.

DVC runs one stage at a time. So the first training stage has the cluster train every model that
is out of date, into a folder on the side, and each stage takes its own model from there.
"""

import json
import shutil
import subprocess
import sys

from stepout.engine.ledger import Ledger
from stepout.engine.plan import Task
from stepout.settings.schema import Settings


def train_ahead(wanted: Task, tasks: list[Task], settings: Settings) -> None:
    """Put the results of `wanted`, which is one of the training `tasks`, into its folder."""
    root, ledger = wanted.folder.root, Ledger(wanted.folder)
    # A model waits under the digest of all that shaped it, so a stale one is never taken.
    places = {task.label: root / ".ahead" / ledger.key(task, settings) for task in tasks}

    def is_ready(task: Task) -> bool:
        return all((places[task.label] / path.relative_to(root)).exists() for path in task.writes)

    if not is_ready(wanted):
        from stepout.engine.cluster import run_on_cluster

        others = _out_of_date([task for task in tasks if task is not wanted and not is_ready(task)])
        todo = [task for task in tasks if task is wanted or task.label in others]
        list(run_on_cluster(todo, settings, lambda task: places[task.label]))
    shutil.copytree(places[wanted.label], root, dirs_exist_ok=True)
    shutil.rmtree(places[wanted.label])


def _out_of_date(tasks: list[Task]) -> list[str]:
    """Ask DVC, which cannot be asked about the stage that it is running."""
    if not tasks:
        return []
    command = [sys.executable, "-m", "dvc", "status", "--json", *(task.label for task in tasks)]
    return list(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))
