"""Running the trials of `stepout tune`, here or on a cluster. Finished ones are not run again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stepout import digests
from stepout.arrays import Floats
from stepout.atomic import read_json, write_json
from stepout.engine.ledger import Ledger
from stepout.engine.plan import CHAIN, Task, step_named
from stepout.engine.runner import executed, run_steps
from stepout.errors import RunFolderError
from stepout.progress import say
from stepout.runs.folder import Folder
from stepout.runs.staging import is_unused, locked
from stepout.runs.study import queue_file, trial_file
from stepout.settings.points import Point
from stepout.settings.schema import Settings
from stepout.source_code import source_digest
from stepout.training.search import Space, Trial, propose


class Study(NamedTuple):
    """A study is all the trials of one model on one data set."""

    key: str
    """This is a digest of the data, the settings, the space and the code."""
    trials: list[Trial]
    user_ndcg: dict[int, Floats]
    """Each complete trial has here, by its number, the NDCG of each validation user."""


def run_trials(settings: Settings, space: Space, total: int, out: Path) -> Study:
    """Bring the study in `out` up to `total` trials. Trial 0 has the settings as they are."""
    record, data = out / "study.json", Folder(out / "data")
    if out.exists() and not (record.is_file() or (out.is_dir() and is_unused(out))):
        raise RunFolderError(
            f"{out} holds something other than a study, and was left as it is. "
            "Give --out a new or empty folder."
        )
    out.mkdir(parents=True, exist_ok=True)
    with locked(out, wait=0):
        if not record.exists():
            write_json(record, {"key": None})
        run_steps(settings, data.root, steps=CHAIN[: CHAIN.index("train")])
        training = Task(step_named("train"), data, _point(0))
        code = source_digest("stepout.steps.trial")
        key = digests.of_values(Ledger(data).key(training, settings), code, space)
        if (study := _load(out, key)).trials:
            if read_json(record).get("key") != key:
                raise RunFolderError(
                    f"{out} holds trials of other data, settings or code, which cannot be compared "
                    "with these. Repeat the command that made them, or give another --out."
                )
            say(f"Found {len(study.trials)} finished trial(s).")
        write_json(record, {"key": key})
        if len(study.trials) < total:
            with _workers(settings, total - len(study.trials)) as (shared, workers):
                while size := min(workers, total - len(study.trials)):
                    if not _run_round(shared, space, study.trials, size, data, out):
                        say("Every combination of the values has been tried.")
                        break
                    study = _load(out, key)
        return study


def _run_round(
    settings: Settings, space: Space, done: list[Trial], size: int, data: Folder, out: Path
) -> int:
    """Run up to `size` trials side by side, and count them."""
    if done:
        proposed = propose(space, done, size, settings.seed)
    else:
        proposed = [{key: getattr(settings.model, key) for key in space}]
    taken = {trial.number for trial in done}
    numbers = (number for number in count() if number not in taken)
    queued = {
        _point(number, settings.seed): (number, values)
        for values, number in zip(proposed, numbers, strict=False)
    }
    by_name = {point.name: trial for point, trial in queued.items()}
    write_json(queue_file(data), {"done": list(map(asdict, done)), "next": by_name})
    for task in executed([Task(step_named("trial"), data, point) for point in queued], settings):
        (result,) = task.results
        kept = trial_file(Folder(out), result.stem)
        kept.parent.mkdir(exist_ok=True)
        trial = Trial(**read_json(result.replace(kept))["trial"])
        say(f"Trial {trial.number}: {trial.state}, NDCG {trial.ndcg:.4f}.")
    return len(queued)


def _point(number: int, seed: int = 0) -> Point:
    return Point(f"trial{number}", "plain", seed=seed)


def _load(out: Path, key: str) -> Study:
    pattern = trial_file(Folder(out), "trial*")
    results = sorted(
        map(read_json, pattern.parent.glob(pattern.name)), key=lambda one: one["trial"]["number"]
    )
    return Study(
        key,
        [Trial(**one["trial"]) for one in results],
        {one["trial"]["number"]: np.array(one["user_ndcg"]) for one in results if one["user_ndcg"]},
    )


@contextmanager
def _workers(settings: Settings, most: int) -> Iterator[tuple[Settings, int]]:
    if settings.runner.name == "dask":
        from stepout.engine.cluster import one_cluster

        with one_cluster(settings, most) as found:
            yield found
    else:
        yield settings, 1
