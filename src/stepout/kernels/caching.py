"""Keeping the compiled loops on disk from one process to the next."""

from pathlib import Path

from numba.core.caching import FunctionCache

from stepout import digests


def _prepare_cache() -> Path | None:
    """Drop stale code from the folder that numba picks for this package. Return its stamp, if any.

    numba checks a cached loop against its own file alone, but the loops inline code from others.
    """
    code = digests.of_tree(Path(__file__).parent, "*.py")
    try:
        folder = Path(FunctionCache(_prepare_cache).cache_path)
        stamp = folder / f"kernels-{code}.stamp"
        if not stamp.exists():
            for stale in [*folder.glob("*.nb[ic]"), *folder.glob("kernels-*")]:
                stale.unlink(missing_ok=True)
            stamp.touch()
    except (RuntimeError, OSError):  # the first is numba's, where no folder is writable
        return None
    return stamp


_STAMP = _prepare_cache()
CACHE = _STAMP is not None
"""Pass this as njit's `cache`. If it is false, each process compiles the loops that it uses."""


def is_first_use() -> bool:
    """Return true once for each cache, to whichever process asks first."""
    try:
        if _STAMP is not None:
            _STAMP.with_suffix(".used").touch(exist_ok=False)
    except OSError:
        return False
    return CACHE
