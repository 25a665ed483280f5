"""Keeping the compiled loops on disk from one process to the next."""

from pathlib import Path

from numba.core.caching import FunctionCache

from stepout import digests


def _prepare_cache() -> bool:
    """Drop stale code from the folder that numba picks for this package, and say if there is one.

    numba checks a cached loop against its own file alone, but the loops inline code from others.
    """
    code = digests.of_tree(Path(__file__).parent, "*.py")
    try:
        folder = Path(FunctionCache(_prepare_cache).cache_path)
        stamp = folder / f"kernels-{code}.stamp"
        if not stamp.exists():
            for stale in [*folder.glob("*.nbi"), *folder.glob("kernels-*.stamp")]:
                stale.unlink(missing_ok=True)
            stamp.touch()
    except (RuntimeError, OSError):  # the first is numba's, where no folder is writable
        return False
    return True


CACHE = _prepare_cache()
"""Pass this as njit's `cache`. If it is false, each process compiles the loops that it uses."""
