"""What a re-ranker pursues: a metric of the expanded graph, and what each edge adds to it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stepout.arrays import Floats, Sparse
from stepout.graph.base import BaseGraph
from stepout.graph.reach import linear_response, steady_state
from stepout.graph.spectrum import leading_eigenpair
from stepout.kernels.products import dots


class Gain(NamedTuple):
    value: float
    """Of the metric, for the lists that the gain was taken at."""
    of: Callable[[Sparse], Floats]
    """For each stored pair of a users × items matrix."""


def lambda1(base: BaseGraph, shown: Sparse) -> Gain:
    """z[a]·z[i] on the expanded graph, which is half the derivative of λ₁."""
    value, z = leading_eigenpair(base.expanded(shown), tolerance=1e-4)
    return Gain(value, _products(z[:, None], z[:, None]))


def reach(base: BaseGraph, shown: Sparse) -> Gain:
    """q[a]·p[i] + p[a]·q[i], which times τ / users is the derivative of `reach`."""
    graph, n_users = base.expanded(shown), shown.shape[0]
    p = steady_state(graph, base.tau, leading_eigenpair(graph, tolerance=1e-4).value, 1e-4)
    if not p.any():  # at the threshold, where news first spreads along z
        return Gain(0.0, lambda1(base, shown).of)
    q = linear_response(graph, base.tau, p, (np.arange(len(p)) < n_users).astype(float), rtol=1e-4)
    return Gain(float(p[:n_users].mean()), _products(np.c_[q, p], np.c_[p, q]))


def bridge(base: BaseGraph, shown: Sparse) -> Gain:
    """1 where user and item lie in different communities."""
    return Gain(base.crossing_share(shown), base.crossing)


GAINS: dict[str, Callable[[BaseGraph, Sparse], Gain]] = {
    "lambda1": lambda1,
    "reach": reach,
    "bridge": bridge,
}


def _products(left: Floats, right: Floats) -> Callable[[Sparse], Floats]:
    """left[a] · right[i], where both are over all the nodes."""
    return lambda pairs: dots(pairs, left[: pairs.shape[0]], right[pairs.shape[0] :])
