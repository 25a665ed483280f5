"""Saving and loading blends, and the candidates that they have scored."""

from pathlib import Path
from typing import Any

import numpy as np

from stepout.arrays import Floats
from stepout.atomic import opened
from stepout.blending.blend import Blend
from stepout.kernels.signals import Neighbourhood
from stepout.kernels.walks import Rows
from stepout.models.vectors import Vectors
from stepout.ranking.blended import as_scores, blend_of
from stepout.ranking.lists import Lists
from stepout.ranking.rescored import Rescored
from stepout.runs.store import load_arrays, save_arrays


def save_rescored(path: Path, bounds: Floats, **parts: Rows) -> None:
    """Save the candidates of each part: "lists", and "valid" if the validation lists differ."""
    save_arrays(path, bounds=bounds, **_flat(parts))


def load_rescored(path: Path, model: Vectors | Lists, part: str = "lists") -> Rescored | Lists:
    with opened(path) as file, np.load(file) as arrays:
        return as_scores(model, _rows(arrays, part), arrays["bounds"])


def save_blend(path: Path, blend: Blend) -> None:
    """Save all of a blend but its model's vectors."""
    save_arrays(path, weights=blend.weights, **_flat(blend.neighbourhood._asdict()))


def load_blend(path: Path, model: Vectors | Lists) -> Blend:
    arrays = load_arrays(path)
    parts: list[Any] = [
        arrays[name] if name in arrays else _rows(arrays, name) for name in Neighbourhood._fields
    ]
    return blend_of(model, Neighbourhood(*parts), arrays["weights"])


def _flat(parts: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, part in parts.items():
        if isinstance(part, Rows):
            flat |= {f"{name} {field}": array for field, array in part._asdict().items()}
        else:
            flat[name] = part
    return flat


def _rows(arrays: Any, name: str) -> Rows:
    return Rows(*(arrays[f"{name} {field}"] for field in Rows._fields))
