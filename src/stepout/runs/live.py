"""Saving and loading what ranks a request: a re-ranker's rule, and the place of newcomers."""

from pathlib import Path
from typing import Any

import numpy as np

from stepout.arrays import Ints
from stepout.atomic import opened
from stepout.kernels.paging import StoredRule
from stepout.ranking.newcomers import FoldIn, StandIns
from stepout.runs.folder import Folder
from stepout.runs.store import load_arrays, save_arrays
from stepout.settings.points import Point


def rule_arrays(rule: StoredRule) -> dict[str, Any]:
    return {f"rule {name}": value for name, value in rule._asdict().items()}


def load_rule(folder: Folder, point: Point | None) -> StoredRule:
    """Load a re-ranked point's rule, or else that of the served lists."""
    if point is None:
        return _rule(folder.served_rule, "")
    return _rule(folder.reranked(point.base.name), f"{point.position} ")


def _rule(path: Path, prefix: str) -> StoredRule:
    with opened(path) as file, np.load(file) as arrays:
        found = (arrays[f"{prefix}rule {name}"] for name in StoredRule._fields)
        values: list[Any] = [x.item() if x.ndim == 0 else np.ascontiguousarray(x) for x in found]
    return StoredRule(*values)


def communities_of(rule: StoredRule, folder: Folder) -> Ints:
    """Return the users' and then the items' communities: the rule's, or else the evaluated ones."""
    labels: Ints = np.concatenate([rule.user_communities, rule.item_communities])
    return labels if labels.max() >= 0 else load_arrays(folder.communities)["labels"]


def save_newcomers(folder: Folder, fold_in: FoldIn, stand_ins: StandIns) -> None:
    save_arrays(folder.newcomers, **fold_in._asdict(), **vars(stand_ins))


def load_newcomers(folder: Folder) -> tuple[FoldIn, StandIns]:
    arrays = load_arrays(folder.newcomers)
    return FoldIn(*map(arrays.pop, FoldIn._fields)), StandIns(**arrays)
