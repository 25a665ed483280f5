"""Train one trial of `stepout tune`. Like `train`, it reads nothing of the test part."""

from dataclasses import asdict, replace

from stepout.atomic import read_json, write_json
from stepout.errors import DivergedError
from stepout.runs.folder import Folder
from stepout.runs.study import queue_file, trial_file
from stepout.runs.training import TRAINING_SETTINGS, load_training, training_inputs
from stepout.settings.points import Point
from stepout.settings.schema import Settings
from stepout.steps import PerPoint, Step


def run(settings: Settings, folder: Folder, point: Point) -> None:
    from optuna import TrialPruned

    from stepout.training.loop import Training
    from stepout.training.picking import fit_and_pick, starting_values
    from stepout.training.search import Trial, pruning

    queue = read_json(queue_file(folder))
    number, values = queue["next"][point.name]
    work, validation = load_training(settings, folder, point)
    work = replace(work, model=work.model.model_copy(update=values))
    checks: dict[int, float] = {}
    user_ndcg = []
    with pruning([Trial(**trial) for trial in queue["done"]], work.model.patience) as prune:

        def report(epoch: int, ndcg: float) -> None:
            checks[epoch] = ndcg
            prune(epoch, ndcg)

        try:
            if starting_values(work.model):
                best, _ = fit_and_pick(work, validation)
            else:
                best = Training(work, validation).finish(report)
        except TrialPruned:
            trial = Trial(number, values, "pruned", max(checks.values()), [*checks.items()])
        except DivergedError:
            trial = Trial(number, values, "diverged", 0.0, [])
        else:
            values = {key: best.picked.get(key, value) for key, value in values.items()}
            user_ndcg, ndcg = best.user_ndcg.tolist(), float(best.user_ndcg.mean())
            trial = Trial(number, values, "complete", ndcg, [*best.checks.items()])
    write_json(trial_file(folder, point.name), {"trial": asdict(trial), "user_ndcg": user_ndcg})


STEP = Step(
    run,
    settings=(*TRAINING_SETTINGS, "model"),
    reads=lambda f: [*training_inputs(f), f.code("model")],
    per_point=PerPoint(
        points=lambda settings: [],  # The search proposes them as it goes.
        reads=lambda f, point: [queue_file(f)],
        writes=lambda f, point: [trial_file(f, point)],
    ),
)
