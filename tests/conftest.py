import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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


@pytest.fixture(scope="session")
def real_data(request):
    if not os.environ.get("STEPOUT_DATA"):
        pytest.skip("STEPOUT_DATA does not name a folder of real data sets")
    return request.config.invocation_params.dir / Path(os.environ["STEPOUT_DATA"])


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """A small run on the demo data. Tests must not change it."""
    return stepout.run(out=tmp_path_factory.mktemp("demo") / "run", overrides=SMALL)


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """Paths of a user's own files."""
    return write_town(tmp_path_factory.mktemp("town"))
