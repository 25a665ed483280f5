"""Machines without a writable home, or whose default encoding is not UTF-8."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from samples import ROOT, free_port, server
from stepout.data.download import fetch


def python(*words, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, words)], env=os.environ | environment, capture_output=True
    )
    out, err = done.stdout.decode("cp1252", "replace"), done.stderr.decode("cp1252", "replace")
    assert done.returncode == 0, err
    return out, err


def test_a_read_only_install_without_a_home_loads_every_step_and_serves(demo_run):
    """Files stand where the caches' folders would be, since root can write to any folder.

    A whole run would have to compile every loop.
    """
    shutil.copytree(ROOT / "src/stepout", "stepout", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "conf", "stepout/conf", dirs_exist_ok=True)
    for blocked in ("stepout/kernels/__pycache__", "home"):
        Path(blocked).touch()
    script = """
import importlib, pkgutil, sys, stepout.kernels, stepout.steps
for package in (stepout.kernels, stepout.steps):
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
import stepout.report.figure, stepout.training.loop  # steps import these only as they run
assert not stepout.kernels.caching.CACHE and "matplotlib" in sys.modules
print(*stepout.load(sys.argv[1]).recommend([sys.argv[2]], point="diffnet_plain")["item"])
"""
    user, home = demo_run.recommend(n=1)["user"][0], str(Path("home").absolute())
    folders = ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR")
    # Without optimising, the loops compile in half the time.
    out, _ = python(
        "-c", script, demo_run.path, user, NUMBA_OPT="0", **dict.fromkeys(folders, home)
    )
    assert out.split() == demo_run.recommend([user], point="diffnet_plain")["item"].to_list()


def test_a_download_needs_no_writable_cache(monkeypatch):
    Path("home").touch()
    Path("set.txt").write_bytes(b"data")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(Path("home").absolute()))
    port = free_port()
    with server([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(port)], port):
        path = fetch(f"http://127.0.0.1:{port}/set.txt", hashlib.sha256(b"data").hexdigest())
    assert path.read_bytes() == b"data"


def test_a_run_does_not_depend_on_the_default_encoding(town):
    """The streams are cp1252, as on Windows, and files default to ASCII.

    That needs no installed locale, and whatever is read or written in ASCII is the same in cp1252.
    """
    legacy = {
        "LC_ALL": "C",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
        "PYTHONIOENCODING": "cp1252",
        "PYTHONWARNDEFAULTENCODING": "1",
        "PYTHONWARNINGS": "always::EncodingWarning",
    }
    out, err = python("-c", "import os; print(open(os.devnull).encoding)", **legacy)
    assert "utf" not in out.lower()
    assert "EncodingWarning" in err
    Path("items.csv").write_text("item_id,name\ni1,Café Ād 東京\n", "utf-8")
    tables = [word for role, path in town.items() for word in (f"--{role}", path)]
    settings = [
        "experiment=quick",
        "train.max_epochs=2",
        "model.temperature=0.2",
        "rerank.points=2",
    ]
    _, err = python(
        "-m", "stepout", "run", *tables, "--items", "items.csv", "--out", "run", *settings, **legacy
    )
    own = r"stepout[\\/](?:\w+[\\/]){0,2}\w+\.py:\d+: EncodingWarning"
    assert re.findall(own, err) == []
    assert re.search(r"Logged [1-9]", err)
    assert "λ₁" in Path("run/report.html").read_text("utf-8")
    assert "Café Ād 東京" in Path("run/recommendations.csv").read_text("utf-8")
