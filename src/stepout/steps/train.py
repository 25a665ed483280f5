"""Train one point's model. It reads neither the test part nor anything made from it."""

import torch

from stepout.arrays import Floats
from stepout.atomic import write_json
from stepout.config import Settings
from stepout.data.network import Network
from stepout.folder import Folder
from stepout.models.primitives import Backend
from stepout.points import Point
from stepout.progress import say
from stepout.steps.execution import Effort
from stepout.steps.store import load_arrays, load_matrix, load_network, save_vectors
from stepout.steps.threads import use_threads
from stepout.training.loop import Job, fit
from stepout.training.objectives import OBJECTIVES
from stepout.training.validation import Validation


def run(settings: Settings, folder: Folder, point: Point) -> Effort:
    network = load_network(folder)
    validation = Validation(network.interactions, load_matrix(folder.valid), settings.evaluation)
    z = load_arrays(folder.eigenvector)["z"]
    result = fit(job(settings, point, network, z), validation)
    save_vectors(folder.model(point.name), result.vectors)
    write_json(
        folder.training(point.name),
        {
            "epochs": result.epochs,
            "popularity": result.popularity,
            "loss": result.losses,
            "valid_ndcg_sampled": result.checks,
        },
    )
    say(f"Trained {point.name} for {len(result.losses)} epochs, and kept epoch {result.epochs}.")
    return Effort(len(result.losses), result.validation_seconds)


def job(settings: Settings, point: Point, network: Network, z: Floats) -> Job:
    assert point.objective is not None and point.seed is not None
    torch.set_num_threads(use_threads(settings.threads))
    weights = OBJECTIVES[point.objective](network.interactions, z, point.alpha or 0.0)
    backend = Backend.on("cpu")
    return Job(point.name, network, weights, settings.model, settings.train, point.seed, backend)
