"""What each stage of dvc.yaml does."""

import os
import traceback
from pathlib import Path

import yaml

from ahead import train_ahead
from code_digests import write_digest
from params_file import require_current
from publishing import publish
from stepout.engine import check, finish
from stepout.engine.compiling import prepare_first_run
from stepout.engine.execution import execute
from stepout.engine.ledger import Ledger
from stepout.engine.plan import CHAIN, Task, plan, step_named, tasks_of
from stepout.errors import SettingsError, plain_failures
from stepout.progress import show
from stepout.runs.folder import Folder
from stepout.settings.extensions import with_defaults
from stepout.settings.schema import Settings, checked
from stepout.steps import Step

CHECKOUT = Path(os.environ.get("DVC_ROOT", "."))
"""The real checkout, also while an experiment runs in a copy."""


def exit_status(words: list[str]) -> int:
    """Run the stage that these words name, print any failure, and return the exit status."""
    try:
        with plain_failures():
            _run(*words)
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) and stop.code % 256 else 1
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def _run(name: str, point: str | None = None) -> None:
    if name == "code":
        for stage in (*CHAIN, "finish"):
            write_digest(stage)
        return
    if name == "check":
        require_current()
    settings = _settings()
    folder = Folder(Path("runs", settings.dataset.name))
    if name == "check":
        if not settings.trains:
            raise SettingsError("DVC always trains. For dataset.candidates, use `stepout rerank`.")
        check.run(settings, folder)
        prepare_first_run(settings)
        # A stage depends on these, and DVC wants them even where no point writes to them.
        for path in (folder.all_rescored, folder.all_reranked):
            path.mkdir(exist_ok=True)
    elif name == "track":
        _track(settings, folder)
    else:
        # `dvc repro -s` skips the stage `code`, and DVC must record the code that really ran.
        write_digest(name)
        if name == "finish":
            finish.run(settings, folder, plan(settings, folder))
        else:
            _run_step(step_named(name), point, settings, folder)
        publish(name, settings, folder)


def _run_step(step: Step, point: str | None, settings: Settings, folder: Folder) -> None:
    tasks = {task.point and task.point.name: task for task in tasks_of(step, settings, folder)}
    if step.per_point and step.per_point.in_one_stage:
        _run_out_of_date(list(tasks.values()), settings, folder.ledger_of(step.name))
    elif step.name == "train" and settings.runner.name == "dask":
        train_ahead(tasks[point], list(tasks.values()), settings)
    else:
        execute(tasks[point], settings)


def _run_out_of_date(tasks: list[Task], settings: Settings, path: Path) -> None:
    """Run those of a stage's tasks whose results are not current, by the ledger at `path`."""
    ledger = Ledger(tasks[0].folder, path)
    keys = {task.label: ledger.key(task, settings) for task in tasks}
    todo = [task for task in tasks if not ledger.holds(task, keys[task.label])]
    if not todo and keys.keys() == ledger.entries.keys():  # DVC was told to, as by --force
        todo = tasks
    for task in todo:
        ledger.discard(task)
        execute(task, settings)
        ledger.record(task, keys[task.label])
    ledger.forget_all_but(tasks)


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
