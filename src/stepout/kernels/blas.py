"""Keeping BLAS to one thread, for the loops spread their blocks over the cores themselves."""

from contextlib import AbstractContextManager
from functools import cache

import scipy.linalg  # noqa: F401  # numba's BLAS is SciPy's, which must be loaded to be found
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def serial_blas() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _controller().limit(limits=1, user_api="blas")
    return limit
