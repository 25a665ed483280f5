import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from samples import ROOT

INNER = """
from numba import njit
@njit(inline="always")
def inner():
    return {}
"""
OUTER = """
from numba import njit
from stepout.kernels.caching import CACHE
from stepout.kernels.inner import inner
@njit(cache=CACHE)
def outer():
    return inner()
"""
SCRIPT = "from stepout.kernels.outer import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.mark.parametrize("place", ["package", "home"])
def test_compiled_code_is_kept_until_any_file_of_the_loops_is_edited(place):
    shutil.copytree(ROOT / "src/stepout", "stepout", ignore=shutil.ignore_patterns("__pycache__"))
    kernels = Path("stepout/kernels")
    (kernels / "outer.py").write_text(OUTER, "utf-8")
    if place == "home":
        (kernels / "__pycache__").touch()  # not even root can write into a file
    home = str(Path("home").absolute())
    environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    answers = []
    for value in (1, 1, 22):
        (kernels / "inner.py").write_text(INNER.format(value), "utf-8")
        answers.append(subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment))
    assert [answer.split() for answer in answers] == [[b"1", b"0"], [b"1", b"1"], [b"22", b"0"]]
    assert any(Path(home).rglob("*.nbi")) == (place == "home")
