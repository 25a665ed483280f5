"""The paper's own way to measure a model, beside ours."""

import numpy as np
import polars as pl

from stepout.arrays import Sparse
from stepout.atomic import read_json
from stepout.data.network import adjacency, entry_rows, indicator, row_sizes, union
from stepout.graph.spectrum import leading_eigenpair
from stepout.kernels.products import dots
from stepout.kernels.sampling import fill_negatives
from stepout.metrics.accuracy import sampled_on_test, users_with_items
from stepout.models.vectors import Vectors
from stepout.runs.folder import Folder
from stepout.runs.store import load_all_interactions, load_matrix, load_vectors
from stepout.seeds import kernel_seed, stream
from stepout.settings.points import trained_points
from stepout.settings.schema import Settings

_SAMPLED_USERS, _NEGATIVES = 1000, 8


def measures(settings: Settings, folder: Folder) -> pl.DataFrame:
    """Return a row for each trained point: our metrics, those at N = 5, and the paper's.

    The names of the paper's begin with `paper_`.
    """
    test, owned = load_matrix(folder.test), load_all_interactions(folder)
    users = users_with_items(test)
    social = load_matrix(folder.links)[users][:, users]
    candidates = _candidates(test, owned)
    sampled = stream(0, "judges").permutation(len(users))[:_SAMPLED_USERS]
    facts = {"test_users": len(users), "test_items": len(np.unique(test.indices))}
    facts |= {key: read_json(folder.clean_facts)[key] for key in ("users", "items")}
    before = leading_eigenpair(social.astype(float)).value

    rows = []
    for point in trained_points(settings):
        vectors, training = (
            load_vectors(folder.model(point.name)),
            read_json(folder.training(point.name)),
        )
        at5 = sampled_on_test(settings, vectors, test, owned, 5)
        # The last column is our popularity term, which the paper lacks.
        bare = Vectors(vectors.users[:, :-1].copy(), vectors.items[:, :-1].copy())
        of_paper = sampled_on_test(settings, bare, test, owned, 10)
        likely = dots(candidates, bare.users, bare.items) > 0  # where σ(u·v) > 0.5
        added = indicator(entry_rows(candidates)[likely], candidates.indices[likely], test.shape)
        rows.append(
            {key: getattr(point, key) for key in ("model", "alpha", "seed")}
            | read_json(folder.metrics(point.name))
            | facts
            | {
                "epochs": training["epochs"],
                "popularity": training["picked"]["popularity"],
                "valid_ndcg_sampled": training["valid_ndcg_sampled"][str(training["epochs"])],
                "hr_sampled_5": at5.hr.mean(),
                "ndcg_sampled_5": at5.ndcg.mean(),
                "paper_hr": of_paper.hr[sampled].mean(),
                "paper_ndcg": of_paper.ndcg[sampled].mean(),
                "paper_edges": added.nnz,
                "paper_lambda1_before": before,
                "paper_lambda1": leading_eigenpair(adjacency(social, added[users])).value,
            }
        )
    return pl.DataFrame(rows, schema_overrides={"alpha": pl.Float64})


def _candidates(test: Sparse, owned: Sparse) -> Sparse:
    """Return the test pairs and 8 negatives for each, as users × items."""
    users = np.flatnonzero((row_sizes(test) > 0) & (row_sizes(owned) < test.shape[1]))
    own, pool = test[users], np.arange(test.shape[1], dtype=np.int32)
    items = np.empty((own.nnz, 1 + _NEGATIVES), np.int32)
    items[:, 0] = own.indices
    seed = kernel_seed(stream(0, "paper candidates"))
    fill_negatives(owned.indptr, owned.indices, users, own.indptr, pool, seed, items)
    return union(
        test, indicator(users[entry_rows(own)].repeat(items.shape[1]), items.ravel(), test.shape)
    )
