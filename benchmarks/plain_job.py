"""The training of a plain model on the run in ./run, under the settings on the command line."""

import sys
from dataclasses import replace
from pathlib import Path

from stepout.runs.folder import Folder
from stepout.runs.store import load_arrays, load_network
from stepout.settings.compose import composed
from stepout.settings.points import trained_points
from stepout.settings.schema import checked
from stepout.training import jobs
from stepout.training.loop import Job
from stepout.training.picking import starting_values

FOLDER = Folder(Path("run"))


def job_of(model: str) -> Job:
    """Return the plain model's job. A setting that is `auto` gets its search's starting value."""
    settings = checked(composed([*sys.argv[1:], f"model={model}"]))
    network, z = load_network(FOLDER), load_arrays(FOLDER.eigenvector)["z"]
    job = jobs.job(settings, trained_points(settings)[0], network, z)
    return replace(job, model=job.model.model_copy(update=starting_values(job.model)))
