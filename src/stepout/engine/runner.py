"""All the steps from one process, without git or DVC. What is done already is not done again."""

from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path

from stepout.atomic import read_json, write_json
from stepout.engine import check, finish
from stepout.engine.compiling import prepare_first_run
from stepout.engine.execution import execute
from stepout.engine.following import LastRun, inherit, served_goals
from stepout.engine.ledger import Ledger, files_in
from stepout.engine.ownership import Ownership
from stepout.engine.plan import CHAIN, Task, plan
from stepout.errors import StrictError
from stepout.runs.changes import with_changes
from stepout.runs.folder import Folder
from stepout.runs.staging import retire, staged
from stepout.settings.schema import Settings


def run_steps(
    settings: Settings,
    out: Path,
    like: LastRun | None = None,
    steps: Collection[str] = CHAIN,
    strict: bool = False,
    reuse: Collection[Path] = (),
) -> None:
    """Run these steps into `out`. `like` is an earlier run to follow and compare with.

    With `strict`, a run that has a warning raises `StrictError`, and `out` keeps the run it had.
    A result that would come out the same is copied from `out`, or from a run folder in `reuse`.
    """
    with staged(out) as root:
        work = Folder(root)
        check.run(settings, work)
        prepare_first_run(settings)
        if settings.runner.name == "dask":
            from stepout.engine.cluster import require_cluster

            require_cluster(settings)
        tasks = [task for task in plan(settings, work) if task.step.name in steps]
        ledger, earlier = Ledger(work), [Ledger(Folder(path)) for path in (out, *reuse)]
        ownership = Ownership(Folder(out), settings)
        ownership.require_room(root, [path for task in tasks for path in task.writes])
        for step, alike in groupby(tasks, lambda task: task.step.name):
            missing, keys = [], {}
            for task in alike:
                key = ledger.key(task, settings)
                if ledger.holds(task, key):
                    continue
                ledger.discard(task)
                if source := next((other for other in earlier if other.holds(task, key)), None):
                    source.copy_to(root, task)
                    ledger.record(task, key)
                else:
                    missing.append(task)
                    keys[task.label] = key
            for task in executed(missing, settings):
                ledger.record(task, keys[task.label])
            if step == "split" and like is not None and like.has_same_settings:
                inherit(like.folder, work)
        ledger.keep_only(tasks, others=work.input_digests)
        if like is not None:
            before, now = (served_goals(settings, run) for run in (like.folder, work))
            goals = {name: [before[name], now[name]] for name in now}
            write_json(
                work.summary, with_changes(read_json(work.summary), like.folder, work, goals)
            )
        if strict and (warnings := read_json(work.summary)["warnings"]):
            raise StrictError(
                "\n".join(
                    [f"--strict holds this run back from {out}, for its warnings:", *warnings]
                )
                + "\nTo accept it, repeat the command without --strict: its work is kept."
            )
        finish.run(settings, work, tasks)
        ownership.require_room(root, files_in(root))
        for name in ownership.removable():
            if not (root / name).exists():
                retire(root, name)


def executed(tasks: list[Task], settings: Settings) -> Iterator[Task]:
    """Yield each of these tasks of one step, once it is done."""
    if settings.runner.name == "dask" and tasks and tasks[0].step.name in ("train", "trial"):
        from stepout.engine.cluster import run_on_cluster

        yield from run_on_cluster(tasks, settings, lambda task: task.folder.root)
    else:
        for task in tasks:
            execute(task, settings)
            yield task
