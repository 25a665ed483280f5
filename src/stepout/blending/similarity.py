"""Two models of which items go together: item-kNN, and EASE on the most popular items."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from stepout.arrays import Sparse
from stepout.data.network import column_sizes, entry_rows, row_sizes, with_values
from stepout.kernels.walks import Rows, best_of_product

# So many users are added to an item's own, so that one shared user does not make it a neighbour.
_SHRINKAGE = 5
_EASE_ITEMS, _EASE_NEIGHBOURS, _EASE_RIDGE = 2000, 100, 200.0
_LEAST_RELATIVE_RIDGE = 1e-5


class Knn(NamedTuple):
    """These are the settings of item-kNN."""

    neighbours: int = 100
    popularity_penalty: float = 0.5
    """A neighbour's number of users counts against it at this power. At 0.5, this is the cosine."""
    activity_penalty: float = 0.5
    """A shared user's number of items counts against them at this power, as in RP3β."""


def by_item(weighted: Sparse, item_power: float, user_power: float) -> Rows:
    """Return each item's users, at their weight over these powers of the two degrees."""
    users, items = row_sizes(weighted)[entry_rows(weighted)], column_sizes(weighted)
    values = weighted.data / (items[weighted.indices] ** item_power * users**user_power)
    return Rows.heaviest_first(with_values(weighted, values).T.tocsr())


def nearest_items(weighted: Sparse, knn: Knn) -> Rows:
    """Return each item's nearest neighbours, with their similarity. `weighted` is users × items."""
    sizes = column_sizes(weighted)
    return best_of_product(
        by_item(weighted, 1 - knn.popularity_penalty, knn.activity_penalty),
        Rows.heaviest_first(weighted),
        (sizes + _SHRINKAGE) ** -float(knn.popularity_penalty),
        Rows.of(sparse.eye_array(len(sizes), format="csr")),
        np.full(len(sizes), knn.neighbours),
    )


def ease(weighted: Sparse) -> Rows:
    """Return each popular item's largest weights in EASE (Steck, 2019). Other items have none.

    EASE regresses each item on the others, so its weight is what one item adds beyond the rest.
    """
    sizes = column_sizes(weighted)
    items = np.argsort(-sizes, stable=True)[:_EASE_ITEMS]
    columns = weighted[:, items]
    # A user with thousands of these items would cost millions of products, and tells little.
    columns = columns[row_sizes(columns) <= _EASE_ITEMS // 2]
    gram = (columns.T @ columns).toarray()
    # Beside huge sums, the ridge would be rounded away, and two items with the same users singular.
    gram[np.diag_indices_from(gram)] += max(_EASE_RIDGE, _LEAST_RELATIVE_RIDGE * gram.max())
    with threadpool_limits(1, "blas"):
        inverse = linalg.inv(gram, overwrite_a=True, check_finite=False)
    weights = inverse / -inverse.diagonal()
    np.fill_diagonal(weights, 0)
    count = min(_EASE_NEIGHBOURS, len(items))
    kept = np.argpartition(-np.abs(weights), count - 1)[:, :count]
    entries = items.repeat(count), items[kept.ravel()]
    values = np.take_along_axis(weights, kept, axis=1).ravel()
    return Rows.of(sparse.csr_array((values, entries), shape=(len(sizes),) * 2))
