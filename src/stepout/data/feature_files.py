"""Precomputed features: a .npy matrix whose row k belongs to the id k."""

from pathlib import Path

import numpy as np
import polars as pl

from stepout.arrays import Floats
from stepout.data.vocabulary import Vocabulary
from stepout.errors import InputError


def read_features(path: Path, vocabulary: Vocabulary) -> Floats:
    """Return one row of features for each id of the vocabulary, in its order."""
    try:
        matrix = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{path} is not a .npy file of numbers: {error}") from error
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise InputError(f"{path} must hold a matrix of numbers, with one row per id.")
    ids = vocabulary.ids
    rows = ids.cast(pl.UInt64, strict=False)
    if len(odd := ids.filter(rows.cast(pl.String).ne_missing(ids))):
        raise InputError(
            f"Row k of {path} belongs to the id k, so ids must be plain whole numbers, "
            f"and {odd[0]!r} is not."
        )
    if (highest := int(rows.to_numpy().max())) >= len(matrix):
        raise InputError(
            f"{path} has {len(matrix)} rows, but ids run to {highest}. Row k belongs to the id k."
        )
    features: Floats = matrix[rows.to_numpy()].astype(np.float32)
    if not np.isfinite(features).all():
        raise InputError(f"{path} holds NaN or infinite values.")
    return features
