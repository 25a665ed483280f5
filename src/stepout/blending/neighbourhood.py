"""Gathering, once for all users, what the blend's signals are made from."""

import numpy as np

from stepout.arrays import Sparse
from stepout.blending.similarity import Knn, by_item, ease, nearest_items
from stepout.data.evidence import Evidence, Weighting
from stepout.data.network import column_sizes, row_sizes
from stepout.kernels.signals import Neighbourhood
from stepout.kernels.walks import Rows

_HALF_LIVES = (0.02, 0.1)
_RECENT_ITEMS = 300
_KNN = Knn(neighbours=50)


def neighbourhood(
    evidence: Evidence, weighting: Weighting, links: Sparse, followed: Sparse
) -> Neighbourhood:
    """`links` is symmetric, and `followed` has the same links in their direction, with weights."""
    pairs, weighted = evidence.pairs, evidence.weighted(weighting)
    sizes = column_sizes(pairs)
    light_users = (pairs.T @ (1 / row_sizes(pairs).clip(1)) + 0.05) / (sizes + 1)
    recent = [evidence.recent_counts(life) * evidence.is_dated + 0.3 for life in _HALF_LIVES]
    item_signals = np.log(np.column_stack([sizes + 1, light_users, *recent]))
    lately = np.argsort(-recent[0] * recent[1], stable=True)[: _RECENT_ITEMS * evidence.is_dated]
    return Neighbourhood(
        items_of=Rows.heaviest_first(weighted),
        users_of=by_item(weighted, item_power=0.5, user_power=0),
        friends_of=Rows.of(links),
        followed_by=Rows.heaviest_first(followed),
        nearest=nearest_items(weighted, _KNN),
        ease=ease(weighted),
        item_signals=np.ascontiguousarray(item_signals, np.float32),
        recent=lately.astype(np.int32),
    )
