"""Where recommendations go, between the largest communities."""

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import entry_rows
from stepout.graph.base import BaseGraph

LETTERS = "ABCDEFGH"
"""These name the largest communities, from the largest down."""
# A smaller community would say too much about its few members.
_LEAST_USERS = 10


def lettered_communities(base: BaseGraph) -> Ints:
    """Return the labels of the communities that have a letter, in the order of `LETTERS`."""
    of_users = base.communities[: base.train.shape[0]]
    sizes = np.bincount(of_users[of_users >= 0])
    largest = np.argsort(-sizes, kind="stable")[: len(LETTERS)]
    return largest[sizes[largest] >= _LEAST_USERS]


def community_flow(base: BaseGraph, pairs: Sparse) -> Floats:
    """Count the pairs that join the users of each community (rows) to the items of each (columns).

    The lettered communities come first. The last row and column hold all the rest.
    """
    lettered = lettered_communities(base)
    size = len(lettered) + 1
    places = np.full(len(base.communities), len(lettered))
    for place, label in enumerate(lettered):
        places[base.communities == label] = place
    cells = size * places[entry_rows(pairs)] + places[pairs.shape[0] + pairs.indices]
    return np.bincount(cells, minlength=size**2).reshape(size, size).astype(float)
