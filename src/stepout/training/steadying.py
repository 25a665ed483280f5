"""Moving the last served model towards a new one, only as far as the data has changed.

Two trainings on nearly the same data differ by chance, and so would their lists. Each refresh
starts from the last vectors, and goes part of the way to a model that was trained without them. So
neither an error nor overfitting can build up over many refreshes.
"""

import numpy as np
from scipy.linalg import orthogonal_procrustes
from threadpoolctl import threadpool_limits

from stepout.arrays import Floats, Sparse
from stepout.data.network import row_sizes
from stepout.models.vectors import Vectors

# Everyone goes the whole way once 1 in 20 of all the edges has changed.
_PER_SHARE_OF_ALL = 20.0
# A user or an item goes the whole way once 1 in 3 of its own edges has.
_PER_OWN_SHARE = 3.0


def shares_of_the_way(last: Sparse, now: Sparse, gone: int) -> tuple[float, Floats]:
    """Return how far to move what everyone shares, and how far each node, from 0 to 1.

    Both graphs are nodes × nodes, in the new numbering. `gone` counts the further entries of the
    last graph, whose users or items have left.
    """
    changed, either = row_sizes(now - last), row_sizes(last + now)
    overall = min(1.0, _PER_SHARE_OF_ALL * (changed.sum() + gone) / (either.sum() + gone))
    return float(overall), np.minimum(1, overall + _PER_OWN_SHARE * changed / either.clip(1))


def moved_towards(last: Vectors, fresh: Vectors, shares: Floats) -> Vectors:
    """Move each of the last vectors its share of the way. `shares` runs over users, then items.

    A new user or item has zeros in `last`, and the share 1. The last column is the popularity term,
    which is counted and not learned, so it is always the fresh one.
    """
    if shares.min() == 1 or last.items.shape != fresh.items.shape:
        return fresh
    old, new = ([side.users[:, :-1], side.items[:, :-1]] for side in (last, fresh))
    with threadpool_limits(1, "blas"):
        # Turning both sides alike changes no score, and each training ends at another angle.
        turn, _ = orthogonal_procrustes(_stacked(new), _stacked(old))
        users, items = (
            _between(start, end @ turn, share[:, None].astype(np.float32))
            for start, end, share in zip(old, new, np.split(shares, [len(old[0])]), strict=True)
        )
    return Vectors(users, items).with_column(fresh.users[:, -1], fresh.items[:, -1])


def _stacked(sides: list[Floats]) -> Floats:
    """Give users and items the same say in the angle, whatever the length of their vectors."""
    return np.vstack(
        [side / (float(np.linalg.norm(side)) / len(side) ** 0.5 or 1) for side in sides]
    )


def _between(start: Floats, end: Floats, share: Floats) -> Floats:
    """Interpolate each row's direction and length apart, for a plain mean would be shorter."""
    mean = start + share * (end - start)
    first, last, length = (np.linalg.norm(x, axis=1, keepdims=True) for x in (start, end, mean))
    wanted = first + share * (last - first)
    between: Floats = mean * np.divide(wanted, length, out=np.ones_like(length), where=length > 0)
    return between
