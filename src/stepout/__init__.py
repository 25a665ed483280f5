"""Recommendations that trade accuracy for the spread of information.

run = stepout.run(interactions="reviews.csv", links="friends.csv", out="RUN")
run.front
run.recommend(["ann"], n=5)
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from stepout.errors import StepoutError

if TYPE_CHECKING:
    from stepout.api.auditing import audit
    from stepout.api.results import Run, load
    from stepout.api.running import rerank, run
    from stepout.api.tuning import Tuning, tune

__version__ = "0.2.0"
__all__ = ["Run", "StepoutError", "Tuning", "audit", "load", "rerank", "run", "tune"]

# OpenMP's idle threads spin for milliseconds by default. Where two runs share the cores, that
# makes both ten times slower. It is read once, when torch or numba loads.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

# Imported on first use, so that `stepout --help` and serving never wait for torch.
_HOMES = {
    "Run": "results",
    "load": "results",
    "run": "running",
    "rerank": "running",
    "audit": "auditing",
    "Tuning": "tuning",
    "tune": "tuning",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'stepout' has no attribute {name!r}")
    return getattr(import_module(f"stepout.api.{_HOMES[name]}"), name)
