"""Seconds per training epoch, on the numba primitives and on torch's own operations.

    python benchmarks/epoch.py dataset=yelp dataset.path=DIR [model=joint] [threads=N]

Both sides run the same model, batches and fused AdamW, in one process, with the same threads.
"""

import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import torch

from stepout.compose import composed
from stepout.config import checked
from stepout.folder import Folder
from stepout.models.base import model_class
from stepout.models.primitives import Backend
from stepout.points import trained_points
from stepout.steps import check, train
from stepout.steps.execution import execute
from stepout.steps.store import load_arrays, load_network
from stepout.training.loop import Job, epochs

EPOCHS, ROUNDS = 4, 2


def epoch_times(job: Job) -> list[float]:
    """Without the first epoch, which builds the model and loads compiled code."""
    ends = [perf_counter() for _ in epochs(job, EPOCHS + 1)]
    return [end - start for start, end in pairwise(ends)]


def main() -> None:
    settings = checked(composed(sys.argv[1:]))
    with TemporaryDirectory() as scratch:
        folder = Folder(Path(scratch))
        check.run(settings, folder)
        for step in ("download", "clean", "split", "word2vec", "eigenvector"):
            execute(step, settings, folder)
        network, z = load_network(folder), load_arrays(folder.eigenvector)["z"]
    job = train.job(settings, trained_points(settings)[0], network, z)
    middles = {
        key: rungs[len(rungs) // 2] for key, rungs in model_class(job.model.name).ladders.items()
    }
    job = replace(job, model=job.model.model_copy(update=middles))

    times: dict[bool, list[float]] = {True: [], False: []}
    for compiled in [True, False] * ROUNDS:
        times[compiled] += epoch_times(replace(job, backend=Backend(torch.device("cpu"), compiled)))
    ours, theirs = median(times[True]), median(times[False])
    print(
        f"{job.model.name} on {settings.dataset.name}, {torch.get_num_threads()} threads: "
        f"{ours:.3f} s an epoch, against {theirs:.3f} s: {theirs / ours:.1f} times as fast"
    )


if __name__ == "__main__":
    main()
