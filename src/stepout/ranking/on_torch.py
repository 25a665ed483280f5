"""`kernels.best.best_items` on torch's own operations, for a GPU."""

from collections.abc import Callable

import numpy as np
import torch

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import entry_rows

_SCORES_AT_ONCE = 2**26


def best_items_on(
    device: str,
    users: Floats,
    items: Floats,
    excluded: Sparse,
    n: int,
    advance: Callable[[int], object] = lambda _: None,
) -> tuple[Ints, Floats]:
    """Return what `best_items` does, from a block of users' scores at a time."""
    catalogue = torch.as_tensor(items, device=device)
    # topk breaks ties as it likes, so each score and its place become one number that has none.
    earlier = torch.arange(len(items) - 1, -1, -1, device=device)
    places, scores = np.empty((len(users), n), np.int32), np.empty((len(users), n), np.float32)
    size = max(1, _SCORES_AT_ONCE // max(len(items), 1))
    for start in range(0, len(users), size):
        rows = slice(start, start + size)
        block = torch.as_tensor(users[rows], device=device) @ catalogue.T
        own = excluded[rows]
        pairs = np.stack([entry_rows(own), own.indices])
        block[tuple(torch.as_tensor(pairs, dtype=torch.long, device=device))] = -torch.inf
        bits = block.view(torch.int32)
        rising = torch.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
        best = (rising.long() << 32 | earlier).topk(n).indices
        places[rows], scores[rows] = best.cpu().numpy(), block.gather(1, best).cpu().numpy()
        advance(len(block))
    return np.where(scores > -np.inf, places, -1), scores
