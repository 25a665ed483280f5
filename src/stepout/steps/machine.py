"""The cores and the device that a step works on."""

import ctypes
import sys
from functools import cache

import joblib

from stepout.errors import SettingsError


def cores(wanted: int | None) -> int:
    """By default, all that the process may use, counting its affinity and a container's quota."""
    count: int = wanted or joblib.cpu_count()
    return count


def use_threads(wanted: int | None) -> None:
    import numba

    numba.set_num_threads(min(cores(wanted), vars(numba.config)["NUMBA_NUM_THREADS"]))


def device(wanted: str) -> str:
    """What the `device` setting comes to on this machine: "cpu" or "cuda"."""
    if wanted != "cpu" and _has_cuda():
        return "cuda"
    if wanted == "cuda":
        raise SettingsError("device=cuda, and torch finds no CUDA GPU here. Use device=auto.")
    return "cpu"


@cache
def _has_cuda() -> bool:
    """Without a driver there is no need to ask torch, whose import would slow every stage."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
