"""Named streams of randomness, so that one use of a seed never shifts another."""

import numpy as np


def stream(seed: int, name: str) -> np.random.Generator:
    """Return the seed's generator of this name. To rename a stream changes its numbers."""
    return np.random.default_rng([seed, *name.encode()])


def kernel_seed(rng: np.random.Generator) -> np.uint64:
    """Draw a seed for the generator inside the compiled loops."""
    return np.uint64(rng.integers(2**63))
