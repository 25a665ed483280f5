"""All the steps from one process, without git or DVC. What is done already is not done again."""

from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path

from stepout.atomic import read_json, write_json
from stepout.engine import check, finish
from stepout.engine.execution import execute
from stepout.engine.ledger import Ledger, files_in
from stepout.engine.ownership import Ownership
from stepout.engine.plan import Step, plan
from stepout.runs.changes import changes
from stepout.runs.folder import Folder
from stepout.runs.staging import retire, staged
from stepout.settings.schema import Settings


def run_steps(
    settings: Settings, out: Path, like: Folder | None = None, without: Collection[str] = ()
) -> None:
    """`like` is an earlier run to compare this one with, and `without` names steps to leave out."""
    with staged(out) as root:
        work = Folder(root)
        check.run(settings, work)
        if settings.runner.name == "dask":
            from stepout.engine.cluster import require_cluster

            require_cluster(settings)
        steps = [step for step in plan(settings, work) if step.name not in without]
        ledger, earlier = Ledger(work), Ledger(Folder(out))
        ownership = Ownership(Folder(out), settings)
        ownership.require_room(root, [path for step in steps for path in step.writes])
        for _, alike in groupby(steps, lambda step: step.name):
            missing = {}
            for step in alike:
                key = ledger.key(step, settings)
                if ledger.holds(step, key):
                    continue
                ledger.discard(step)
                if earlier.holds(step, key):
                    earlier.copy_to(root, step)
                    ledger.record(step, key)
                else:
                    missing[step] = key
            for step in _executed(list(missing), settings, work):
                ledger.record(step, missing[step])
        ledger.keep_only(steps, others=[work.inputs, work.feature_inputs])
        if like is not None:
            write_json(work.summary, read_json(work.summary) | {"changes": changes(like, work)})
        finish.run(settings, work, steps)
        ownership.require_room(root, files_in(root))
        for name in ownership.removable():
            if not (root / name).exists():
                retire(root, name)


def _executed(steps: list[Step], settings: Settings, folder: Folder) -> Iterator[Step]:
    """Each of these steps of one name, once it is done."""
    if settings.runner.name == "dask" and steps and steps[0].name == "train":
        from stepout.engine.cluster import spread

        yield from spread(steps, settings, folder, folder)
    else:
        for step in steps:
            execute(step.name, settings, folder, step.point)
            yield step
