"""Saving and loading what the steps hand each other: plain arrays and tables, and no pickle."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from stepout.arrays import Sparse
from stepout.atomic import replacing
from stepout.data.network import Network, union
from stepout.folder import Folder
from stepout.models import baselines
from stepout.models.vectors import Vectors
from stepout.points import Point

if TYPE_CHECKING:
    import polars as pl


def save_arrays(path: Path, **arrays: Any) -> None:
    with replacing(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, Any]:
    with np.load(path) as arrays:
        return dict(arrays)


def save_matrix(path: Path, matrix: Sparse) -> None:
    with replacing(path) as scratch:
        sparse.save_npz(scratch, matrix, compressed=False)


def load_matrix(path: Path) -> Sparse:
    return sparse.csr_array(sparse.load_npz(path))


def save_vectors(path: Path, vectors: Vectors) -> None:
    save_arrays(path, users=vectors.users, items=vectors.items)


def load_vectors(path: Path) -> Vectors:
    return Vectors(**load_arrays(path))


def point_vectors(folder: Folder, point: Point) -> Vectors:
    """The model of a point, as it is evaluated."""
    if point.model == "popular":
        return baselines.popular(load_matrix(folder.train))
    if point.model == "random":
        return baselines.random(load_matrix(folder.train).shape, point.seed or 0)
    return load_vectors(folder.model(point.name))


def save_table(path: Path, table: "pl.DataFrame") -> None:
    with replacing(path) as scratch:
        table.rechunk().write_parquet(scratch)


def load_network(folder: Folder) -> Network:
    """What may be learned from: the training part, the links and the features."""
    return Network(
        load_matrix(folder.train), load_matrix(folder.links), **load_arrays(folder.features)
    )


def load_all_interactions(folder: Folder) -> Sparse:
    return union(*map(load_matrix, (folder.train, folder.valid, folder.test)))
