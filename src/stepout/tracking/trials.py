"""What MLflow is told of `stepout tune`: one MLflow run for each trial."""

from pathlib import Path

from stepout import digests
from stepout.engine.tuning import Study
from stepout.settings.compose import flattened
from stepout.settings.schema import Settings
from stepout.tracking import outbox
from stepout.tracking.sweep import shared_tags


def log_trials(settings: Settings, study: Study, table: Path, home: Path) -> None:
    """Log the trials that are not there yet, unless tracking is off.

    They have an experiment of their own, unless `tracking.experiment` names one.
    """
    if not settings.tracking.enabled:
        return
    shared = flattened(settings.some_values("model", "train", "split", "seed"))
    tags = shared_tags(settings, study.key)
    runs = [
        {
            "name": f"trial {trial.number}",
            "params": shared | flattened({"model": trial.values}),
            "tags": tags
            | {"state": trial.state, "fingerprint": digests.of_values(study.key, trial.values)},
            "metrics": {"trial_ndcg_sampled": trial.ndcg} if trial.state == "complete" else {},
            "curves": {"valid_ndcg_sampled": dict(trial.checks)},
        }
        for trial in study.trials
    ]
    experiment = settings.tracking.experiment or f"{settings.dataset.name}-tune"
    sweep = {"experiment": experiment, "id": study.key, "chart": False, "runs": runs}
    outbox.send(sweep, [table], home)
