import gc
import os
import shutil
from copy import deepcopy
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Each worker of xdist has one core, so that is the default of `threads`, also in a subprocess.
# numba's own pool keeps its size, so a test may still ask for two. Idle threads must not spin.
# The libraries read this when they are imported.
os.environ.update(
    LOKY_MAX_CPU_COUNT="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_WAIT_POLICY="passive"
)
# Or else each subprocess would compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import numba

import stepout
from browser import chromium
from samples import SMALL, write_town
from stepout import source_code
from stepout.kernels.caching import is_first_use
from stepout.report import figure
from stepout.settings.compose import composed
from stepout.settings.extensions import is_import_path

DRAW_FRONT = figure.draw_front

# By default, the collector spends seconds on the lasting objects of torch, numba and MLflow.
gc.set_threshold(50_000)
is_first_use()  # or else whichever test came first would print a remark about compiling

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

LONGEST = ["test_dvc.py", "test_real_data.py", "test_paper.py", "test_runner.py", "test_leaks.py"]


def pytest_collection_modifyitems(items):
    """Start the longest files first, so that no worker is left alone with one at the end."""
    places = {name: place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: places.get(item.path.name, len(places)))


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """No test may reach a developer's tracking server or download cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _quick_runs():
    """Spare the runs in this process the fixed costs that would be half of a small one's time.

    pareto.png stays empty unless a test asks for `with_figure`, no file waits for the disk, and
    what follows from the package's own code and conf/ is worked out once.
    """
    source_files = source_code.source_files
    own_files, own_values = cache(source_files), cache(composed)

    def files(module, roots=(source_code.ROOT,)):
        is_own = list(roots) == [source_code.ROOT]
        return list(own_files(module)) if is_own else source_files(module, roots)

    def values(overrides, **more):
        if more or any(is_import_path(word.partition("=")[2]) for word in overrides):
            return composed(overrides, **more)
        return deepcopy(own_values(tuple(overrides)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figure, "draw_front", lambda *given: given[-1].touch())
        patch.setattr(os, "fsync", lambda _: None)
        patch.setattr(source_code, "source_files", files)
        patch.setattr("stepout.api.settings.composed", values)
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _one_thread():
    """A test does not inherit the threads that an earlier one asked for."""
    numba.set_num_threads(1)


@pytest.fixture
def with_figure(monkeypatch):
    monkeypatch.setattr(figure, "draw_front", DRAW_FRONT)


@pytest.fixture(scope="module")
def page_at():
    """Playwright occupies the thread's event loop, so one browser serves no more than one file."""
    with chromium() as page_at:
        yield page_at


@pytest.fixture(scope="session")
def real_data(request):
    if not os.environ.get("STEPOUT_DATA"):
        pytest.skip("STEPOUT_DATA does not name a folder of real data sets")
    return request.config.invocation_params.dir / Path(os.environ["STEPOUT_DATA"])


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """A small run on the demo data. Tests must not change it.

    It alone has all the cores, so a test that repeats it also shows that threads change nothing.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LOKY_MAX_CPU_COUNT")
        patch.setattr(figure, "draw_front", DRAW_FRONT)
        return stepout.run(out=tmp_path_factory.mktemp("demo") / "run", overrides=SMALL)


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """Paths of a user's own files."""
    return write_town(tmp_path_factory.mktemp("town"))


@pytest.fixture(scope="session")
def town_run(town, tmp_path_factory):
    """Return a function that puts a finished run on `town` into `out`. Each is made only once."""

    @cache
    def original(overrides):
        out = tmp_path_factory.mktemp("town_run") / "run"
        return stepout.run(**town, out=out, overrides=overrides).path

    def town_run(*overrides, out="run"):
        return stepout.load(shutil.copytree(original(overrides), out))

    return town_run
