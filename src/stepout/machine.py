"""The cores and the device that a step works on."""

import ctypes
import re
import sys
import warnings
from functools import cache

import joblib

from stepout.errors import SettingsError
from stepout.progress import say

# torch's OutOfMemoryError and AcceleratorError, and the plain RuntimeErrors of CUDA's libraries.
_GPU_ERROR = re.compile(r"OutOfMemoryError|AcceleratorError|CUDA|NVML|(?i:cublas|cusparse)")
_gpu_abandoned = False
"""Once true, `auto` means the CPU. After most errors, CUDA serves this process no more."""


def cores(wanted: int | None) -> int:
    """Return `wanted`, or else all the cores that affinity and a container's quota allow."""
    count: int = wanted or joblib.cpu_count()
    return count


def use_threads(wanted: int | None) -> None:
    """Run the compiled loops on that many cores, or on as many as numba has."""
    import numba

    numba.set_num_threads(min(cores(wanted), vars(numba.config)["NUMBA_NUM_THREADS"]))


def device(wanted: str) -> str:
    """Return what the `device` setting comes to on this machine: "cpu" or "cuda"."""
    if wanted == "cpu" or (wanted == "auto" and _gpu_abandoned):
        return "cpu"
    if not _has_cuda():
        if wanted == "cuda":
            raise SettingsError("device=cuda, and torch finds no CUDA GPU here. Use device=auto.")
        return "cpu"
    try:
        _try_out("cuda")
    except Exception as error:  # torch has many kinds for a card that is too old, busy or broken
        leave_gpu(wanted, error)
        return "cpu"
    return "cuda"


def is_gpu_error(wanted: str, error: Exception) -> bool:
    """Return whether the GPU caused this error of a step that ran under this `device` setting."""
    return bool(_GPU_ERROR.search(_summary(error))) and device(wanted) == "cuda"


def leave_gpu(wanted: str, error: Exception) -> None:
    """After this error of the GPU, turn `auto` to the CPU. Under `cuda`, raise instead."""
    global _gpu_abandoned
    cause = _summary(error)[:200]
    if wanted == "cuda":
        raise SettingsError(
            f"device=cuda, and the GPU failed ({cause}). Use device=auto or device=cpu."
        ) from error
    _gpu_abandoned = True
    say(f"The GPU failed ({cause}), so the CPU takes over.")


def _summary(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


@cache
def _has_cuda() -> bool:
    """Return whether there is a GPU. Without a driver, torch's slow import is spared."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


@cache
def _try_out(name: str) -> None:
    """Raise unless this device computes what the CPU does. `is_available` only counts the cards."""
    # torch calls its CSR support beta, and warns at length of a card that it has no kernels for.
    with warnings.catch_warnings(action="ignore"):
        if _trial(name) != _trial("cpu"):
            raise ArithmeticError("its result differs from the CPU's")


def _trial(name: str) -> list[list[float]]:
    """Run cuBLAS, cuSPARSE and torch's own kernels, on whole numbers too small to be rounded."""
    import torch

    x = (torch.arange(256.0, device=name) % 7).view(16, 16)
    product: torch.Tensor = torch.sparse.mm(x.to_sparse_csr(), x @ x)
    return product.topk(3).values.tolist()
