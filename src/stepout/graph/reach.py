"""The steady state of the SIS model in mean field."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from stepout.arrays import Floats, Operator

_AT_THRESHOLD = 1 + 1e-9
_FIXED_POINT_ITERATIONS = 10


def steady_state(graph: Operator, tau: float, lambda1: float, tolerance: float = 1e-9) -> Floats:
    """Return each node's chance of holding the news: the limit of p ← τAp / (1 + τAp) from 1.

    Near the threshold τλ₁ = 1 that iteration takes thousands of steps, so Newton's method finishes
    it. p/(1 − p) − τAp is convex, so Newton too descends to the largest fixed point.
    """
    if tau * lambda1 <= _AT_THRESHOLD:
        return np.zeros(graph.shape[0])
    p: Floats = np.ones(graph.shape[0])
    for _ in range(_FIXED_POINT_ITERATIONS):
        pressure = tau * (graph @ p)
        p = pressure / (1 + pressure)
    while True:
        step = linear_response(graph, tau, p, p / (1 - p) - tau * (graph @ p), rtol=1e-2)
        p = np.maximum(p - step, 0)
        if not np.abs(step).max() > tolerance:
            return p


def linear_response(
    graph: Operator, tau: float, p: Floats, perturbation: Floats, rtol: float = 1e-8
) -> Floats:
    """Return how far the steady state p moves, to first order, under a small extra pressure.

    That is the q which solves q = (1 − p)² · (perturbation + τAq), found by conjugate gradients.
    All vectors have one number for each node.
    """
    susceptible_squared = (1 - p) ** 2
    system = LinearOperator(
        graph.shape, lambda q: q / susceptible_squared - tau * (graph @ q), dtype=float
    )
    preconditioner = LinearOperator(graph.shape, lambda r: r * susceptible_squared, dtype=float)
    solution: Floats = cg(system, perturbation, rtol=rtol, M=preconditioner)[0]
    return solution
