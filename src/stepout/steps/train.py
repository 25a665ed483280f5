"""Train one point's model. It reads neither the test part nor anything made from it."""

from stepout.arrays import Floats
from stepout.atomic import write_json
from stepout.config import Settings
from stepout.data.network import Network
from stepout.folder import Folder
from stepout.models.primitives import Backend
from stepout.points import Point, model_of
from stepout.progress import say
from stepout.steps.execution import Effort
from stepout.steps.known import known_network, load_known
from stepout.steps.machine import device, use_threads
from stepout.steps.store import load_arrays, load_matrix, save_vectors
from stepout.training.loop import Job
from stepout.training.objectives import OBJECTIVES
from stepout.training.picking import fit_and_pick
from stepout.training.popularity import for_everyone
from stepout.training.validation import Validation


def run(settings: Settings, folder: Folder, point: Point) -> Effort:
    known = load_known(folder)
    network, valid = known_network(folder, known), known.pairs(load_matrix(folder.valid))
    validation = Validation(network.interactions, valid, settings.evaluation)
    z = load_arrays(folder.eigenvector)["z"][known.nodes]
    work = job(settings, point, network, z)
    best, fits = fit_and_pick(work, validation)
    save_vectors(folder.model(point.name), for_everyone(best.vectors, known))
    write_json(
        folder.training(point.name),
        {
            "device": work.backend.device.type,
            "epochs": best.epochs,
            "picked": best.picked,
            "loss": best.losses,
            "valid_ndcg_sampled": best.checks,
        },
    )
    picked = "".join(f", {key} {value:g}" for key, value in best.picked.items() if value)
    where = "" if work.backend.compiled else " on the GPU"
    say(f"Trained {point.name}{where}: kept epoch {best.epochs} of {len(best.losses)}{picked}.")
    return Effort(sum(len(fit.losses) for fit in fits), sum(fit.validation_seconds for fit in fits))


def job(settings: Settings, point: Point, network: Network, z: Floats) -> Job:
    assert point.objective is not None and point.seed is not None
    use_threads(settings.threads)
    weights = OBJECTIVES[point.objective](network.interactions, z, point.alpha or 0.0)
    backend = Backend.on(device(settings.device))
    return Job(
        point.name, network, weights, model_of(point, settings), settings.train, point.seed, backend
    )
