"""Blending the candidates of known users, be they a model's or another system's."""

from dataclasses import replace

import numpy as np

from stepout.arrays import Floats, Sparse
from stepout.blending.blend import CANDIDATES, Blend
from stepout.data.network import row_sizes
from stepout.kernels.signals import Neighbourhood
from stepout.kernels.walks import Rows, as_starts
from stepout.models.vectors import Vectors
from stepout.ranking.lists import Lists
from stepout.ranking.rescored import Rescored
from stepout.ranking.scores import ranked

_MOST_CANDIDATES, _LEAST_EACH = 60_000_000, 30


def without_width(n_users: int, n_items: int) -> Vectors:
    """Return the vectors of another system, which has only lists."""
    return Vectors(np.empty((n_users, 0), np.float32), np.empty((n_items, 0), np.float32))


def as_rows(lists: Lists, n_users: int) -> Rows:
    """Return a row of items and scores for every user. The lists must be sorted by user."""
    starts = as_starts(np.searchsorted(lists.users, np.arange(n_users + 1, dtype=np.int32)))
    return Rows(starts, np.asarray(lists.items, np.int32), np.asarray(lists.scores, np.float32))


def blend_of(model: Vectors | Lists, world: Neighbourhood, weights: Floats) -> Blend:
    """Return the blend of a model, or of another system's lists."""
    if isinstance(model, Lists):
        model = without_width(len(world.items_of.starts) - 1, len(world.item_signals))
    return Blend(world, model, weights)


def best_of_model(model: Vectors | Lists, owned: Sparse, device: str) -> Rows:
    """Return the candidates that each user's blend starts from, outside their `owned` items.

    Another system's are all kept. Its scores may be on any scale, so their ranks stand for them.
    """
    if isinstance(model, Vectors):
        lists = ranked(model, owned, _candidates_each(owned), device=device)
    else:
        lists = ranked(model, owned, owned.shape[1])
        lists = replace(lists, scores=-np.log(lists.ranks))
    return as_rows(lists, owned.shape[0])


def _candidates_each(owned: Sparse) -> int:
    """With very many users, each gets fewer candidates, so that all of them fit in memory."""
    users = int(np.count_nonzero(row_sizes(owned)))
    return min(max(_MOST_CANDIDATES // max(users, 1), _LEAST_EACH), CANDIDATES)


def bounds_of(best: Rows) -> Floats:
    """Return the score of each row's last candidate, or -∞ for a short row, which has them all."""
    sizes = np.diff(best.starts)
    is_full = sizes == sizes.max(initial=1)
    bounds = np.full(len(is_full), -np.inf, np.float32)
    bounds[is_full] = best.values[best.starts[1:][is_full] - 1]
    return bounds


def as_scores(model: Vectors | Lists, candidates: Rows, bounds: Floats) -> Rescored | Lists:
    """Return the model's scores with those of the blended candidates in their place."""
    if isinstance(model, Vectors):
        return Rescored(model, candidates, bounds)
    return Lists.ranking(candidates.entry_rows(), candidates.columns, candidates.values)
