import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from samples import sparse
from stepout.kernels.walks import Rows
from stepout.models.vectors import Vectors
from stepout.ranking.rescored import Rescored, scores_of_entries
from stepout.ranking.scores import ranked, scores_of_pairs


@given(st.integers(0, 10**6), st.integers(1, 20), st.integers(0, 12), st.floats(0, 1))
def test_lists_and_scores_agree_under_any_filter(seed, n, count, share_excluded):
    rng, shape = np.random.default_rng(seed), (7, 15)
    vectors = Vectors(*(rng.standard_normal((rows, 3), np.float32) for rows in shape))
    expected = vectors.users @ vectors.items.T
    order = np.argsort(-expected)
    bounds = np.take_along_axis(expected, order, axis=1)[:, count] + 1e-5
    items = rng.permuted(order[:, :count], axis=1)
    scores = -np.sort(-rng.standard_normal(items.shape, np.float32))
    np.put_along_axis(expected, items, scores, axis=1)
    rows = Rows(count * np.arange(8, dtype=np.int32), items.ravel().astype("i4"), scores.ravel())
    rescored = Rescored(vectors, rows, bounds)

    everything = np.indices(shape).reshape(2, -1)
    assert np.allclose(scores_of_pairs(rescored, *everything, shape), expected.ravel(), atol=1e-5)
    entries = scores_of_entries(rescored, np.arange(7), sparse(np.ones(shape)))
    assert np.allclose(entries, expected.ravel(), atol=1e-5)

    excluded = rng.random(shape) < share_excluded
    users, denied = rng.integers(7, size=5), np.flatnonzero(rng.random(15) < share_excluded / 2)
    lists = ranked(rescored, sparse(excluded), n, users, denied)
    excluded[:, denied] = True
    wanted = [
        (user, item)
        for user in users
        for item in [i for i in np.argsort(-expected[user]) if not excluded[user, i]][:n]
    ]
    assert list(zip(lists.users, lists.items, strict=True)) == wanted
