"""Running steps on a Dask cluster, whose workers share no disk with this process."""

import logging
import pickle
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypeVar
from uuid import uuid4

import dask
from distributed import (
    CancelledError,
    Client,
    Future,
    KilledWorker,
    LocalCluster,
    Worker,
    WorkerPlugin,
    get_worker,
)
from distributed.comm.core import CommClosedError
from joblib.externals.loky.backend.process import LokyProcess

from stepout.atomic import replacing
from stepout.engine.check import own_code
from stepout.engine.execution import execute
from stepout.engine.plan import Task, step_named
from stepout.errors import ClusterError
from stepout.machine import cores
from stepout.progress import progress, say
from stepout.runs.folder import Folder
from stepout.settings import extensions
from stepout.settings.points import Point
from stepout.settings.schema import RunnerSettings, Settings, checked
from stepout.source_code import source_digest

_T = TypeVar("_T")
Files = dict[str, bytes]
"""The content of files, by their paths within a run folder."""

# torch's seed belongs to the process, so a worker with several threads still trains one by one.
_TURN = threading.Lock()
_LOCAL = {
    # Importing loky registers it. Unlike "spawn", it does not run the caller's script again.
    "distributed.worker.multiprocessing-method": "loky",
    # By default, workers give freed memory back at once, and each batch must fault it in again.
    "distributed.nanny.pre-spawn-environ": {},
    "distributed.nanny.environ.TQDM_DISABLE": "1",
}
# Dask kills a worker that is slow to stop, as on a busy machine, and loky can only terminate one.
LokyProcess.kill = LokyProcess.terminate


def require_cluster(settings: Settings) -> None:
    """Try a given cluster now, and not after the long steps that come before training."""
    if settings.runner.address is not None:
        with _connected(settings, 1):
            pass


@contextmanager
def one_cluster(settings: Settings, tasks: int) -> Iterator[tuple[Settings, int]]:
    """Yield settings under which all calls share one cluster, and its number of workers."""
    with _connected(settings, tasks) as client:
        address = settings.runner.address or client.scheduler_info()["address"]
        runner = settings.runner.model_copy(update={"address": address, "workers": None})
        yield settings.model_copy(update={"runner": runner}), len(_hosts(client))


def run_on_cluster(
    tasks: list[Task], settings: Settings, target: Callable[[Task], Path]
) -> Iterator[Task]:
    """Yield each of these tasks of one step, once its results are in its `target` folder."""
    with _connected(settings, len(tasks)) as client:
        say(f"Training {len(tasks)} model(s) on {len(_hosts(client))} Dask worker(s).")
        data = _Data(_read(tasks[0].folder, {path for task in tasks for path in task.reads}))
        try:
            try:
                client.register_plugin(data)
            except OSError:  # a worker died meanwhile, and the others may not have all yet
                client.register_plugin(data)
            yield from _mapped(client, tasks, settings, data.name, target)
        finally:
            if client.status == "running":
                with suppress(Exception):  # it must not hide what went wrong before
                    client.unregister_worker_plugin(data.name)


def _mapped(
    client: Client, tasks: list[Task], settings: Settings, data: str, target: Callable[[Task], Path]
) -> Iterator[Task]:
    sharing = Counter(_hosts(client))
    step, own = tasks[0].step, {name: extensions.pickled(name) for name in own_code(settings)}
    shared = step.name, settings.values(), source_digest(step.module), own, data, dict(sharing)
    pending = {
        client.submit(_work, task.point, *shared, key=f"{task.label}-{data}", priority=k): task
        for k, task in enumerate(tasks)  # the re-ranked model is last, and takes longest
    }
    done: SimpleQueue[Future[Files]] = SimpleQueue()
    for future in pending:
        future.add_done_callback(done.put)
    with progress("training on the cluster", len(tasks), "model") as bar:
        while pending:
            future = _while_alive(partial(done.get, True), client, settings.runner)
            task = pending.pop(future)
            _write(Folder(target(task)), _while_alive(future.result, client, settings.runner))
            future.release()
            yield task
            bar.update()


@contextmanager
def _connected(settings: Settings, tasks: int) -> Iterator[Client]:
    runner = settings.runner
    with ExitStack() as stack:
        # The client would log its own tracebacks above each of the errors below.
        log, address = logging.getLogger("distributed.client"), runner.address
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)
        if address is None:
            stack.enter_context(dask.config.set(_LOCAL))
            local = LocalCluster(
                n_workers=min(runner.workers or cores(settings.threads), tasks),
                threads_per_worker=1,
                memory_limit=None,
                host="127.0.0.1",
                dashboard_address=None,
                silence_logs=logging.ERROR,
            )
            address = stack.enter_context(local).scheduler_address
        try:
            client = stack.enter_context(
                Client(address, timeout=runner.timeout, set_as_default=False)
            )
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"Could not reach a Dask scheduler at {address}: {error}. "
                "Check runner.address, which is written as in tcp://HOST:8786."
            ) from error
        try:
            _require_a_worker(client, runner)
            yield client
        except KilledWorker as error:
            raise ClusterError(
                f"Every worker that took up {error.task} died, perhaps for lack of memory. {_KEPT}"
            ) from error
        except ImportError as error:
            raise ClusterError(f"{_SAME_CODE} ({error})") from error
        except Exception as error:  # Dask has a different one for each moment of the loss
            if client.status != "running" or isinstance(error, CancelledError | CommClosedError):
                raise ClusterError(_LOST) from error
            raise


_KEPT = "The finished models are kept, and the same command goes on from there."
_LOST = f"Lost the Dask scheduler. {_KEPT}"
_SAME_CODE = "The Dask scheduler and its workers need the very same stepout as this process."


def _hosts(client: Client) -> list[str]:
    """List each worker's host."""
    return [worker["host"] for worker in client.scheduler_info(-1)["workers"].values()]


def _while_alive(get: Callable[[float], _T], client: Client, runner: RunnerSettings) -> _T:
    """Wait for as long as there is a worker."""
    while True:
        with suppress(Empty, TimeoutError):
            return get(runner.timeout)
        _require_a_worker(client, runner)


def _require_a_worker(client: Client, runner: RunnerSettings) -> None:
    try:
        client.wait_for_workers(1, runner.timeout)
    except TimeoutError as error:
        raise ClusterError(
            f"The Dask scheduler has had no worker for runner.timeout={runner.timeout:g} s. {_KEPT}"
        ) from error
    except OSError as error:
        raise ClusterError(_LOST) from error


class _Data(WorkerPlugin):
    """The scheduler hands this to each worker once, also to one that joins or restarts later."""

    name: str

    def __init__(self, files: Files) -> None:
        self.name, self.files = f"stepout-{uuid4().hex}", files

    def setup(self, worker: Worker) -> None:
        _write(_home(worker, self.name), self.files)
        self.files = {}

    def teardown(self, worker: Worker) -> None:
        shutil.rmtree(_home(worker, self.name).root, ignore_errors=True)


def _work(
    point: Point | None,
    step_name: str,
    values: dict[str, object],
    code: str,
    own: dict[str, bytes],
    data: str,
    sharing: dict[str, int],
) -> Files:
    """Run one task on a worker.

    `own` is the user's pickled code, and `sharing` the number of workers on each host.
    """
    worker, step = get_worker(), step_named(step_name)
    if source_digest(step.module) != code:
        raise ClusterError(f"{_SAME_CODE} The one at {worker.address} has other code.")
    settings, folder = checked(values), _home(worker, data)
    threads = max(1, cores(settings.threads) // sharing.get(worker.ip, 1))
    task = Task(step, folder, point)
    with _TURN:
        extensions.registered.update({name: pickle.loads(code) for name, code in own.items()})
        execute(task, settings.model_copy(update={"threads": threads}))
    results = _read(folder, set(task.writes))
    for path in task.writes:
        path.unlink()
    return results


def _home(worker: Worker, data: str) -> Folder:
    return Folder(Path(worker.local_directory, data))


def _read(folder: Folder, paths: set[Path]) -> Files:
    return {path.relative_to(folder.root).as_posix(): path.read_bytes() for path in paths}


def _write(folder: Folder, files: Files) -> None:
    for name, content in files.items():
        with replacing(folder.root / name) as scratch:
            scratch.write_bytes(content)
