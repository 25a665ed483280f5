"""What a training may read of a run folder. The test part is not among it."""

from pathlib import Path
from typing import TYPE_CHECKING

from stepout.runs.evidence import load_evidence, load_weighting
from stepout.runs.folder import Folder
from stepout.runs.known import known_network, load_known
from stepout.runs.store import load_arrays, load_matrix
from stepout.settings.points import Point
from stepout.settings.schema import Settings
from stepout.training.validation import Validation

if TYPE_CHECKING:
    from stepout.training.loop import Job

TRAINING_SETTINGS = ("train", "seed", "device", "evaluation.n", "evaluation.sampled_items")
"""`load_training` reads these, the point's model, and `objective` if the point has an α."""


def training_inputs(f: Folder) -> list[Path]:
    """List the files that `load_training` reads."""
    return [f.links, f.train, f.valid, f.known, f.features, f.eigenvector, f.evidence, f.weighting]


def load_training(settings: Settings, folder: Folder, point: Point) -> tuple["Job", Validation]:
    """Return the job that trains this point on the known users and items, and its validation."""
    from stepout.training.jobs import job

    known = load_known(folder)
    network, valid = known_network(folder, known), known.pairs(load_matrix(folder.valid))
    z = load_arrays(folder.eigenvector)["z"][known.nodes]
    validation = Validation(network.interactions, valid, settings.evaluation)
    recency = load_evidence(folder, known).recency_for_each_user(load_weighting(folder).half_life)
    return job(settings, point, network, z, recency), validation
