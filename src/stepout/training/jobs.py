"""Turning a point and the settings into a model to train."""

from dataclasses import replace

from stepout.arrays import Floats
from stepout.data.network import Network
from stepout.machine import device, use_threads
from stepout.models.primitives import Backend
from stepout.settings.points import Point, model_of
from stepout.settings.schema import Settings
from stepout.training.loop import Job
from stepout.training.objectives import OBJECTIVES, objective_named


def job(
    settings: Settings, point: Point, network: Network, z: Floats, recency: Floats | float = 1.0
) -> Job:
    """`recency` has a further weight for each of the network's interactions."""
    assert point.objective is not None and point.seed is not None
    use_threads(settings.threads)
    objective = (
        OBJECTIVES[point.objective]
        if point.alpha is None
        else objective_named(settings.objective.name)
    )
    weights = objective(network.interactions, z, point.alpha or 0.0)
    weights = replace(weights, positives=weights.positives * recency)
    backend = Backend.on(device(settings.device))
    return Job(
        point.name, network, weights, model_of(point, settings), settings.train, point.seed, backend
    )
