"""How many cores the compiled loops use."""

import joblib
import numba

_MOST: int = vars(numba.config)["NUMBA_NUM_THREADS"]


def use_threads(wanted: int | None) -> int:
    """By default, all that the process may use, counting its affinity and a container's quota."""
    count: int = min(wanted or joblib.cpu_count(), _MOST)
    numba.set_num_threads(count)
    return count
