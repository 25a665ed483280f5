"""Many threads, forks, and the back end of docs/serving.md."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

import stepout
from samples import ROOT, free_port, server
from stepout.runs.staging import staged

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork")
CALLS = """
import sys, stepout
run = stepout.load("RUN")
calls = [
    lambda: run.recommend(["u1", "u9"]),
    lambda: run.recommend(["u1", "who"], n=25, deny=["i1", "i5"], unknown="popular"),
    lambda: run.recommend(["u1", "who"], allow=["i1", "i5"], point="knn", unknown="skip"),
    lambda: run.explain(n=12),
    lambda: run.recommend_for(["i1", "i5"], ["u2"], explain=True),
    lambda: run.recommend_for("i2", user="u1"),
    lambda: run.similar(["i1", "i2"]),
    lambda: run.front,
]
def answers(_=None):
    tables = [call().to_dicts() for call in calls]
    return [*tables, run.score("u1", "i2").tolist(), run.summary, run.show()]
"""
THREADS = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(8) as pool:
    together = list(pool.map(answers, range(24)))
assert together == [answers()] * 24
import numba.np.ufunc.parallel
assert not numba.np.ufunc.parallel._is_initialized, "a request started numba's threads"
assert "torch" not in sys.modules
"""
FORK = """
import os, shutil, signal
from pathlib import Path
from stepout.runs.staging import staged
from stepout.serving import blocks

blocks._MOST_ROWS = 50
run.front.filter("chosen").sort("point").write_csv()  # this starts polars' threads
before, run = answers(), stepout.load("NEXT")
after, run = answers(), stepout.load("RUN")
assert before == answers() != after
if os.fork() == 0:
    signal.alarm(60)
    same = answers() == before
    with staged(Path("RUN")) as work:
        shutil.copytree("NEXT", work, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    os._exit(0 if same and answers() == after else 1)
assert os.wait()[1] == 0
"""
QUERY_AFTER_FORK = """
import os, signal
answers()
if os.fork() == 0:
    signal.alarm(60)
    os._exit(0 if len(run.recommend().lazy().group_by("user").len().collect()) == 120 else 1)
assert os.wait()[1] == 0
"""


@pytest.fixture(autouse=True)
def _runs(reranked, rerun, _own_folder):
    shutil.copytree(reranked.path, "RUN")
    shutil.copytree(rerun.path, "NEXT")


def python(code, **environment):
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | environment)


def test_many_threads_may_call_at_once_under_any_threading_layer():
    """workqueue, the usual layer on macOS, aborts where two threads enter it."""
    python(CALLS + THREADS, NUMBA_THREADING_LAYER="workqueue")


@posix
def test_a_forked_process_answers_and_follows_a_rerun():
    python(CALLS + FORK, POLARS_MAX_THREADS="2")


@posix
def test_no_call_keeps_a_forked_process_from_using_polars():
    python(CALLS + QUERY_AFTER_FORK, POLARS_MAX_THREADS="2")


def test_a_run_that_has_answered_can_be_sent_to_another_process(reranked):
    lists = reranked.recommend("u1", deny="i1")
    assert pickle.loads(pickle.dumps(reranked)).recommend("u1", deny="i1").equals(lists)


@posix
@pytest.mark.parametrize("options", [[], ["--preload"]], ids=["plain", "preload"])
def test_the_back_end_of_the_docs_follows_a_rerun(reranked, rerun, options):
    page = (ROOT / "docs/serving.md").read_text("utf-8")
    Path("app.py").write_text(re.findall(r"```python\n(# app.py.*?)```", page, re.S)[0], "utf-8")
    port, session = free_port(), requests.Session()
    session.trust_env = False
    command = [sys.executable, "-m", "gunicorn", "--workers=2", "--threads=2", "--timeout=600"]
    command += ["--no-control-socket"]  # which would lie in the home folder

    def get(query):
        closing = {"Connection": "close"}  # so that the requests spread over the workers
        return session.get(f"http://127.0.0.1:{port}/{query}", timeout=300, headers=closing)

    def expected(run):
        return {
            "recommend?user=u1": run.recommend("u1"),
            "recommend?user=u1&deny=i1&deny=i5&n=15": run.recommend("u1", 15, deny=["i1", "i5"]),
            "recommend?has=i1&has=i5&friend=u2": run.recommend_for(["i1", "i5"], "u2"),
            "recommend?user=u1&has=i2": run.recommend_for("i2", user="u1"),
            "similar/i1": run.similar("i1"),
        }

    with server([*command, *options, f"--bind=127.0.0.1:{port}", "app:app"], port):
        for run in (reranked, rerun):
            with staged(Path("RUN")) as work:
                hidden = shutil.ignore_patterns(".*")
                shutil.copytree(run.path, work, dirs_exist_ok=True, ignore=hidden)
            wanted = expected(run)
            with ThreadPoolExecutor(8) as pool:
                got = list(pool.map(get, [*wanted] * 8))
            assert [one.json() for one in got] == [one.to_dicts() for one in wanted.values()] * 8
        assert get("recommend?user=who").status_code == 404
    assert not stepout.load("RUN").recommend("u1").equals(reranked.recommend("u1"))
