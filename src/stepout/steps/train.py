"""Train one point's model. It reads neither the test part nor anything made from it."""

from stepout.atomic import write_json
from stepout.progress import say
from stepout.runs.folder import Folder
from stepout.runs.known import load_known
from stepout.runs.store import save_vectors
from stepout.runs.training import TRAINING_SETTINGS, load_training, training_inputs
from stepout.settings.points import Point, trained_points
from stepout.settings.schema import Settings
from stepout.steps import PerPoint, Step, TrainingReport
from stepout.training.popularity import for_everyone


def run(settings: Settings, folder: Folder, point: Point) -> TrainingReport:
    from stepout.training.picking import fit_and_pick

    work, validation = load_training(settings, folder, point)
    best, epochs = fit_and_pick(work, validation)
    save_vectors(folder.model(point.name), for_everyone(best.vectors, load_known(folder)))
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
    return TrainingReport(epochs, validation.seconds)


STEP = Step(
    run,
    settings=TRAINING_SETTINGS,
    reads=training_inputs,
    per_point=PerPoint(
        trained_points,
        reads=lambda f, point: [f.code(point.model_setting)],
        writes=lambda f, point: [f.model(point), f.training(point)],
        settings=lambda point: [point.model_setting, *["objective"] * (point.alpha is not None)],
        most_settings=2,
    ),
)
