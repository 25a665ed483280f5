import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Each worker of xdist has one core, so that is the default of `threads`, also in a subprocess.
# numba's own pool keeps its size, so a test may still ask for two. Idle threads must not spin.
# The libraries read this when they are imported.
os.environ.update(
    LOKY_MAX_CPU_COUNT="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_WAIT_POLICY="passive"
)

import numba

import stepout
from samples import SMALL, write_town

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


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _one_thread():
    """A test does not inherit the threads that an earlier one asked for."""
    numba.set_num_threads(1)


@pytest.fixture
def no_figure(monkeypatch):
    """Leave pareto.png empty. Drawing it is a third of a small run's time."""
    monkeypatch.setattr("stepout.report.figure.draw_front", lambda *given: given[-1].touch())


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
        return stepout.run(out=tmp_path_factory.mktemp("demo") / "run", overrides=SMALL)


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """Paths of a user's own files."""
    return write_town(tmp_path_factory.mktemp("town"))
