"""Between a run's files, which hold everyone, and what is known without the test part."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from stepout.arrays import Sparse
from stepout.data.known import Known, known_numbers
from stepout.data.network import Network, union
from stepout.runs.folder import Folder
from stepout.runs.store import load_arrays, load_matrix, load_network

if TYPE_CHECKING:
    from stepout.graph.base import BaseGraph
    from stepout.kernels.walks import Rows
    from stepout.ranking.lists import Lists


def load_known(folder: Folder) -> Known:
    arrays = load_arrays(folder.known)
    return Known(arrays["users"], arrays["items"], float(arrays["until"]))


def known_network(folder: Folder, known: Known) -> Network:
    """Load what may be learned from: the training part, the links and the features."""
    whole = load_network(folder)
    return Network(
        known.pairs(whole.interactions),
        known.links(whole.links),
        None if whole.user_features is None else whole.user_features[known.users],
        None if whole.item_features is None else whole.item_features[known.items],
    )


def known_graph(base: "BaseGraph", known: Known) -> "BaseGraph":
    return replace(
        base,
        links=known.links(base.links),
        train=known.pairs(base.train),
        z=base.z[known.nodes],
        communities=base.communities[known.nodes],
    )


def load_excluded_pairs(folder: Folder) -> tuple[Sparse, Sparse]:
    """Load what the validation lists may not hold, and what the evaluated lists may not."""
    in_training = union(load_matrix(folder.train), load_matrix(folder.train_dislikes))
    in_validation = map(load_matrix, (folder.valid, folder.valid_dislikes))
    return in_training, union(in_training, *in_validation)


def among_known(lists: "Lists", known: Known) -> "Lists":
    """Number lists of known users and items by their places among the known."""
    return replace(
        lists,
        users=known_numbers(known.users)[lists.users],
        items=known_numbers(known.items)[lists.items],
    )


def among_all(lists: "Lists", known: Known) -> "Lists":
    """Undo `among_known`."""
    users, items = (np.flatnonzero(side).astype(np.int32) for side in (known.users, known.items))
    return replace(lists, users=users[lists.users], items=items[lists.items])


def rows_among_known(rows: "Rows", known: Known) -> "Rows":
    """Cut a row of known items for each user down to the known users, and number them so."""
    rows = rows if known.users.all() else rows.take(np.flatnonzero(known.users))
    return rows._replace(columns=known_numbers(known.items)[rows.columns])


def rows_among_all(rows: "Rows", known: Known) -> "Rows":
    """Number the known items in these rows by their places among all the items."""
    return rows._replace(columns=np.flatnonzero(known.items).astype(np.int32)[rows.columns])
