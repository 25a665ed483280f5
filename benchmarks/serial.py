"""The share of an epoch that is held to one thread, and what that leaves for more cores to gain.

    python benchmarks/serial.py key=value ...

It trains on one thread, and times the compiled loops that would use all of them. The rest counts
as serial, though torch spreads the optimiser's step over the threads. torch's part comes from its
profiler, in further epochs. It prints rows as JSON.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numba
from numba.core.dispatcher import Dispatcher
from torch.profiler import profile

from measuring import Row, duration
from plain_job import FOLDER, job_of
from stepout.engine.plan import CHAIN
from stepout.engine.runner import run_steps
from stepout.settings.compose import composed
from stepout.settings.schema import checked
from stepout.training.loop import Job, epochs

INTERACTIONS_TO_TIME, CORES = 1_000_000, (2, 8, 32)


@contextmanager
def timing_parallel_loops() -> Iterator[list[float]]:
    """Yield a list that gets the seconds of each call to one of stepout's parallel loops."""
    seconds: list[float] = []

    def timed(loop: Dispatcher, *inputs: Any) -> Any:
        started = perf_counter()
        result = loop(*inputs)
        seconds.append(perf_counter() - started)
        return result

    modules = [module for name, module in sys.modules.items() if name.startswith("stepout.")]
    with ExitStack() as patches:
        for module in modules:
            for name, loop in list(vars(module).items()):
                if isinstance(loop, Dispatcher) and loop.targetoptions.get("parallel"):
                    patches.enter_context(patch.object(module, name, partial(timed, loop)))
        yield seconds


def shares(job: Job) -> Row:
    numba.set_num_threads(1)
    count = -(-INTERACTIONS_TO_TIME // job.network.interactions.nnz)
    training = epochs(job, 1 + 2 * count)
    next(training)  # builds the model
    with timing_parallel_loops() as parallel:
        started = perf_counter()
        for _ in islice(training, count):
            pass
        total = perf_counter() - started
    with profile() as profiler:
        for _ in training:
            pass
    own = (event for event in profiler.key_averages() if event.key.startswith("aten::"))
    in_torch = sum(event.self_cpu_time_total for event in own) / 1e6
    serial = 1 - sum(parallel) / total
    return {
        "An epoch on one thread": duration(total / count),
        "Serial": f"{serial:.0%}",
        "In torch's operations": f"{in_torch / total:.0%}",
        **{f"{n} cores": f"{1 / (serial + (1 - serial) / n):.1f}" for n in CORES},
    }


def main() -> None:
    settings = checked(composed([*sys.argv[1:], "features.epochs=1"]))
    run_steps(settings, FOLDER.root, steps=CHAIN[: CHAIN.index("baselines")])
    print(
        json.dumps([{"Model": f"`{name}`"} | shares(job_of(name)) for name in ("diffnet", "joint")])
    )


if __name__ == "__main__":
    main()
