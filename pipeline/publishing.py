"""Copying a run's small files to reports/, where git and DVC's metrics and plots find them."""

from pathlib import Path

from stepout.atomic import copy
from stepout.runs.folder import Folder
from stepout.settings.schema import Settings

REPORTS = Path("reports")
METRICS, FRONT_PLOT, TRAINING_PLOT = (
    REPORTS / name for name in ("metrics.json", "plots/front.csv", "plots/training.csv")
)


def copies(stage: str, folder: Folder) -> dict[Path, Path]:
    """Return the files that this stage publishes, each with the place of its copy."""
    files = {
        "pareto": [folder.front, folder.summary, folder.figure],
        "report": [folder.report],
        "finish": [folder.timings],
    }
    return {file: REPORTS / folder.root.name / file.name for file in files.get(stage, [])}


def publish(stage: str, settings: Settings, folder: Folder) -> None:
    for file, target in copies(stage, folder).items():
        copy(file, target)
    if stage == "pareto":
        from dvc_metrics import write_metrics

        write_metrics(settings, folder)
