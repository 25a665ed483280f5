"""What the served lists take over from the run that this one is like.

The last run has seen this one's test part, so nothing that is evaluated may depend on these files.
They are inputs like any other, and are empty in a first run.
"""

from typing import Any

import numpy as np

from stepout.arrays import Ints
from stepout.atomic import opened, read_json
from stepout.models.vectors import Vectors
from stepout.runs.folder import Folder
from stepout.runs.store import load_arrays
from stepout.training.steadying import moved_towards


def steadied_vectors(folder: Folder, fresh: Vectors) -> Vectors:
    """Return the vectors to serve, given those that were just trained on all the data."""
    if not (last := load_arrays(folder.inherited_arrays)):
        return fresh
    return moved_towards(Vectors(last["users"], last["items"]), fresh, last["shares"])


def steadied_serving(folder: Folder, fresh: dict[str, Any]) -> dict[str, Any]:
    """Return what serving.json holds, given the strength and blend that were just fitted."""
    if not (last := read_json(folder.inherited)):
        return fresh

    def between(start: Any, end: Any) -> Any:
        return (start + last["share"] * np.subtract(end, start)).tolist()

    steadied = {"strength": between(last["strength"], fresh["strength"])}
    old, new = last["blend"], fresh.get("blend")
    if old and new and _shapes(old) == _shapes(new):  # another version may have other signals
        steadied["blend"] = {signal: between(old[signal], new[signal]) for signal in new}
    return fresh | steadied


def _shapes(weights: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    return {signal: np.shape(values) for signal, values in weights.items()}


def inherited_communities(folder: Folder) -> Ints | None:
    """Return the community that each node should keep, or -1. A first run has none."""
    with opened(folder.inherited_arrays) as file, np.load(file) as arrays:
        labels: Ints | None = arrays.get("communities")
    return labels
