"""The first run after installing, in which numba compiles the loops."""

import atexit
import os
import subprocess
import sys
from tempfile import TemporaryDirectory

from stepout.kernels.caching import is_first_use
from stepout.machine import cores
from stepout.progress import say
from stepout.settings.schema import Settings

# This run on made-up data calls the loops of every step that follows DiffNet's training.
_TINY_RUN = [
    *("experiment=quick", "model.temperature=0.26", "train.max_epochs=1", "rerank.points=2"),
    *("dataset.synthetic.users=200", "dataset.synthetic.items=200"),
    *("dataset.synthetic.reviews=3000", "dataset.synthetic.links=600"),
    *("features.word2vec=false", "tracking.enabled=false", "device=cpu", "threads=1"),
]


def prepare_first_run(settings: Settings) -> None:
    """If nothing is compiled yet, say so, and have another core compile what later steps need.

    numba compiles a loop at its first call, on one core, and all processes share its cache. If the
    other process fails or lags, this one compiles those loops itself.
    """
    if not is_first_use():
        return
    say("This first run compiles stepout's loops for your machine. Later runs skip that wait.")
    if cores(settings.threads) == 1 or not settings.trains:
        return
    folder = TemporaryDirectory(prefix="stepout-", ignore_cleanup_errors=True)
    process = subprocess.Popen(
        [sys.executable, "-m", "stepout", "run", "--out", "run", *_TINY_RUN],
        cwd=folder.name,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )

    @atexit.register
    def stop() -> None:
        process.kill()
        process.wait()
        folder.cleanup()
