"""Train one point's model. It reads neither the test part nor anything made from it."""

from stepout.atomic import write_json
from stepout.progress import say
from stepout.runs.folder import Folder
from stepout.runs.known import known_network, load_known
from stepout.runs.store import load_arrays, load_matrix, save_vectors
from stepout.settings.points import Point, trained_points
from stepout.settings.schema import Settings
from stepout.steps import PerPoint, Step, TrainingReport
from stepout.training.popularity import for_everyone
from stepout.training.validation import Validation


def run(settings: Settings, folder: Folder, point: Point) -> TrainingReport:
    from stepout.training.jobs import job
    from stepout.training.picking import fit_and_pick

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
    return TrainingReport(
        sum(len(fit.losses) for fit in fits), sum(fit.validation_seconds for fit in fits)
    )


STEP = Step(
    run,
    settings=("objective", "train", "seed", "evaluation.n", "evaluation.sampled_items", "device"),
    reads=lambda f: [f.links, f.train, f.valid, f.known, f.features, f.eigenvector],
    per_point=PerPoint(
        trained_points,
        reads=lambda f, point: [f.code(point.model_setting)],
        writes=lambda f, point: [f.model(point), f.training(point)],
        setting=lambda point: point.model_setting,
    ),
)
