"""Where recommendations go, between the largest communities."""

import numpy as np

from stepout.arrays import Floats, Sparse
from stepout.data.network import entry_rows
from stepout.graph.base import BaseGraph

_MOST_COMMUNITIES = 8
# A smaller one would say too much about its few members.
_LEAST_USERS = 10


def community_flow(base: BaseGraph, pairs: Sparse) -> Floats:
    """How many pairs join the users of each community (rows) to the items of each (columns).

    Communities come by their number of users. The last row and column hold all the rest.
    """
    n_users, labels = pairs.shape[0], base.communities + 1
    sizes = np.bincount(labels[:n_users], minlength=labels.max() + 1)
    sizes[0] = 0
    largest = np.argsort(-sizes, kind="stable")[:_MOST_COMMUNITIES]
    largest = largest[sizes[largest] >= _LEAST_USERS]
    places, count = np.full(len(sizes), len(largest)), len(largest) + 1
    places[largest] = np.arange(len(largest))
    cells = count * places[labels[entry_rows(pairs)]] + places[labels[n_users + pairs.indices]]
    return np.bincount(cells, minlength=count**2).reshape(count, count).astype(float)
