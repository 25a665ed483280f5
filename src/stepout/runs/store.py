"""Saving and loading what the steps hand each other: plain arrays and tables, and no pickle."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from stepout.arrays import Sparse
from stepout.atomic import opened, replacing
from stepout.data.network import Network, union
from stepout.graph.base import BaseGraph
from stepout.models.vectors import Vectors
from stepout.ranking.lists import Lists
from stepout.runs.folder import Folder
from stepout.settings.points import Point

if TYPE_CHECKING:
    import polars as pl


def save_arrays(path: Path, **arrays: Any) -> None:
    with replacing(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, Any]:
    with opened(path) as file, np.load(file) as arrays:
        return dict(arrays)


def save_matrix(path: Path, matrix: Sparse) -> None:
    with replacing(path) as scratch:
        sparse.save_npz(scratch, matrix, compressed=False)


def load_matrix(path: Path) -> Sparse:
    with opened(path) as file:
        return sparse.csr_array(sparse.load_npz(file))


def save_vectors(path: Path, vectors: Vectors) -> None:
    save_arrays(path, users=vectors.users, items=vectors.items)


def load_vectors(path: Path) -> Vectors:
    return Vectors(**load_arrays(path))


def load_reranked(folder: Folder, point: Point, part: str) -> Lists:
    """Load a re-ranked point's evaluated "lists", or its "valid" ones."""
    with opened(folder.reranked(point.base.name)) as file, np.load(file) as arrays:
        return Lists(*(arrays[f"{point.position} {part} {field.name}"] for field in fields(Lists)))


def load_rerank_terms(folder: Folder, point: Point) -> dict[str, Any]:
    """Load a re-ranked point's `strength`, `cost`, `cost_error` and `cap`."""
    with opened(folder.reranked(point.base.name)) as file, np.load(file) as arrays:
        names = ("strength", "cost", "cost_error")
        return {name: arrays[f"{point.position} {name}"] for name in names} | {"cap": arrays["cap"]}


def load_base_graph(folder: Folder) -> BaseGraph:
    leading = load_arrays(folder.eigenvector)
    return BaseGraph(
        load_matrix(folder.links),
        load_matrix(folder.train),
        float(leading["lambda1"]),
        leading["z"],
        load_arrays(folder.communities)["labels"],
    )


def save_table(path: Path, table: "pl.DataFrame") -> None:
    with replacing(path) as scratch:
        table.rechunk().write_parquet(scratch)


def load_network(folder: Folder) -> Network:
    """Load what may be learned from: the training part, the links and the features."""
    return Network(
        load_matrix(folder.train), load_matrix(folder.links), **load_arrays(folder.features)
    )


def load_all_interactions(folder: Folder) -> Sparse:
    return union(*map(load_matrix, (folder.train, folder.valid, folder.test)))
