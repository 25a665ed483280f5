"""Following an earlier run: what is copied from it, and what this run inherits of that."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stepout.arrays import Ints, Sparse
from stepout.atomic import copy, opened, read_json, write_json
from stepout.data.network import adjacency, entry_rows, indicator
from stepout.graph.analysis import base_graph
from stepout.graph.communities import communities
from stepout.graph.uptake import Uptake
from stepout.metrics.evaluation import Evaluation
from stepout.metrics.registry import METRICS
from stepout.ranking.setup import weighted_goals
from stepout.runs.catalogue import Catalogue, scan
from stepout.runs.folder import Folder
from stepout.runs.interactions import load_interactions
from stepout.runs.live import load_rule
from stepout.runs.store import load_matrix, load_vectors, save_arrays
from stepout.settings.schema import Settings
from stepout.training.steadying import shares_of_the_way


class LastRun(NamedTuple):
    """This is the run that a new one is like."""

    folder: Folder
    """It holds copies, for the run itself may be replaced meanwhile."""
    has_same_settings: bool
    """If not, the lists are meant to change, and the new run inherits nothing."""


def copy_run(last: Folder, copies: Path) -> None:
    """Copy the files that a new run inherits from."""
    served = [last.serving, last.served_model, *[last.served_rule] * last.served_rule.exists()]
    for path in (*served, *last.ids, last.links, last.dislikes, *last.parts):
        with opened(path):  # has the file's digest checked
            pass
        copy(path, copies / path.relative_to(last.root))


def inherit(last: Folder, this: Folder) -> None:
    """Write the last run's served model in this run's numbering, with how far each part may move.

    No id is written, so a user who has left the data leaves no trace.
    """
    was, now = Catalogue(last), Catalogue(this)
    users, items = now.users.find(was.users.ids.to_list()), now.items.find(was.items.ids.to_list())
    nodes = np.r_[users, np.where(items < 0, -1, len(now.users) + items)]
    old, new = (adjacency(load_matrix(f.links), load_interactions(f)) for f in (last, this))
    kept = _renumbered(old, nodes, new.shape[0])
    share, shares = shares_of_the_way(kept, new, gone=old.nnz - kept.nnz)
    shares[_placed(np.ones(len(nodes)), nodes, len(shares)) == 0] = 1

    vectors, serving = load_vectors(last.served_model), read_json(last.serving)
    labels = _placed(_served_communities(last, old), nodes, len(shares))
    save_arrays(
        this.inherited_arrays,
        users=_placed(vectors.users, users, len(now.users)),
        items=_placed(vectors.items, items, len(now.items)),
        shares=shares,
        communities=np.where(shares < 1, labels, -1),
    )
    fitted = {"strength": serving["strength"], "blend": serving.get("blend")}
    write_json(this.inherited, {"share": share} | fitted)


def served_goals(settings: Settings, run: Folder) -> dict[str, Any]:
    """Return each goal's value for a run's served lists.

    The evaluated lists would raise false alarms: they are fitted afresh, and swing far more.
    """
    goals = weighted_goals(settings)
    links, owned, ids = load_matrix(run.links), load_interactions(run), Catalogue(run)
    base = base_graph(links, owned, with_communities=False)
    if any(goal.needs_communities for goal in goals):
        base = replace(base, communities=_served_communities(run, adjacency(links, owned)))
    rows = scan(run.recommendations).select("user", "item")
    pairs = ids.items.encode(ids.users.encode(rows, "user"), "item").collect()
    shown = indicator(pairs["user"].to_numpy(), pairs["item"].to_numpy(), owned.shape)
    lists, uptake = Evaluation(base, shown), Uptake(base, shown)
    return {
        name: METRICS[name].measure(lists) if name in METRICS else float(goal.value(uptake))
        for name, goal in zip(settings.rerank.weights, goals, strict=True)
    }


def _served_communities(run: Folder, graph: Sparse) -> Ints:
    """Return those that the run stored. Without any, as in format 1, Louvain finds them."""
    if run.served_rule.exists():
        rule = load_rule(run, None)
        if rule.user_communities.max() >= 0:
            return np.concatenate([rule.user_communities, rule.item_communities])
    return communities(graph)


def _placed(rows: np.ndarray, numbers: Ints, count: int) -> np.ndarray:
    """Put each row at its new number. The other rows are zeros."""
    placed = np.zeros((count, *rows.shape[1:]), rows.dtype)
    placed[numbers[numbers >= 0]] = rows[numbers >= 0]
    return placed


def _renumbered(graph: Sparse, numbers: Ints, count: int) -> Sparse:
    rows, columns = numbers[entry_rows(graph)], numbers[graph.indices]
    stays = (rows >= 0) & (columns >= 0)
    return indicator(rows[stays], columns[stays], (count, count))
