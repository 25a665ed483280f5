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


LOSSES = """
import numpy as np
from scipy.sparse import csr_array
from stepout.kernels.losses import COMPILED_LOSSES, pair_loss

left, right, weights = np.random.default_rng(0).random((3, 33, 33), np.float32)
for name in COMPILED_LOSSES:
    loss, slopes, _ = pair_loss(name, 0.3, csr_array(weights), left, right, weights)
    print(loss, slopes.tolist())
"""


def test_the_process_that_compiles_the_losses_rounds_as_later_ones_do(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    first, later = (subprocess.check_output([sys.executable, "-c", LOSSES]) for _ in range(2))
    assert first == later
