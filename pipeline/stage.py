"""The entry point of every stage: sh pipeline/run.sh stage NAME [POINT]."""

import os
import sys
from pathlib import Path

import yaml

from stepout.engine.execution import execute
from stepout.engine.plan import plan, step_named, tasks_of
from stepout.errors import plain_failures
from stepout.progress import show
from stepout.runs.folder import Folder
from stepout.settings.extensions import with_defaults
from stepout.settings.schema import Settings, checked

CHECKOUT = Path(os.environ.get("DVC_ROOT", "."))
"""The real checkout, also while an experiment runs in a copy."""


def main(name: str, point: str | None = None) -> None:
    if name == "check":
        from params_file import require_current

        require_current()
    settings = _settings()
    folder = Folder(Path("runs", settings.dataset.name))
    if name == "check":
        from stepout.engine import check

        check.run(settings, folder)
    elif name == "finish":
        from stepout.engine import finish

        finish.run(settings, folder, plan(settings, folder))
    elif name == "track":
        _track(settings, folder)
    else:
        tasks = {t.point and t.point.name: t for t in tasks_of(step_named(name), settings, folder)}
        if name == "train" and settings.runner.name == "dask":
            from ahead import train_ahead

            train_ahead(tasks[point], list(tasks.values()), settings)
        else:
            execute(tasks[point], settings)
    if point is None:
        from publishing import publish

        publish(name, settings, folder)


def _settings() -> Settings:
    values = with_defaults(yaml.safe_load(Path("params.yaml").read_bytes()))
    del values["derived"]
    for key, path in checked(values).paths().items():
        section, name = key.split(".")
        # An experiment's copy of the checkout has none of the files that git ignores.
        values[section][name] = path if path.exists() else CHECKOUT / path
    return checked(values)


def _track(settings: Settings, folder: Folder) -> None:
    from stepout.api.results import load
    from stepout.report.closing import closing
    from stepout.tracking.outbox import log_run

    log_run(settings, folder, CHECKOUT)
    run = load(folder.root)
    show(f"\n{closing(run.front, run.summary)}")
    show(f"\nThe front is in reports/{settings.dataset.name}, and the lists are in {folder.root}.")


if __name__ == "__main__":
    with plain_failures():
        main(*sys.argv[1:])
