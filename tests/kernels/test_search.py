import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from stepout.kernels.search import best_of_rows, close_pairs
from stepout.kernels.walks import Rows
from stepout.models.vectors import Vectors
from stepout.ranking.index import ItemIndex
from stepout.ranking.top_n import top_n


@given(
    st.integers(1, 700), st.integers(1, 70), st.integers(1, 60), st.booleans(), st.integers(0, 9)
)
def test_the_index_finds_what_scoring_every_item_finds(count, width, n, with_ties, seed):
    rng = np.random.default_rng(seed)
    # Columns differ in scale and centre, and a few items lie far out, which coarsens the bytes.
    items = rng.standard_t(2, (count, width)) * rng.lognormal(0, 2, width) + rng.normal(0, 9, width)
    users = rng.normal(size=(6, width)) * (np.arange(6) > 0)[:, None]
    if with_ties:
        users, items = users.round(), items.clip(-2, 2).round()
    vectors = Vectors(users.astype(np.float32), items.astype(np.float32))
    excluded = csr_array(rng.random((6, count)) < 0.3, dtype=np.float32)
    index, is_open = ItemIndex(vectors.items), np.arange(count) % 3 == 0
    for search, closed in (
        (index.search(vectors.users), None),
        (index.search_among(vectors.users, np.flatnonzero(is_open)), np.flatnonzero(~is_open)),
    ):
        close_pairs(search.rough, Rows.of(excluded))
        found, scores = best_of_rows(search, n)
        expected = top_n(vectors, excluded, n, excluded_items=closed)
        assert found[found >= 0].tolist() == expected.items.tolist()
        np.testing.assert_allclose(scores[found >= 0], expected.scores, rtol=1e-5)


@pytest.mark.parametrize("score", [0, 0.01, 1])
def test_items_of_equal_scores_fill_a_list(score):
    index = ItemIndex(np.full((9, 1), score, np.float32))
    items, scores = best_of_rows(index.search(np.ones((1, 1), np.float32)), 3)
    assert len(set(items[0]) - {-1}) == 3
    assert (scores == np.float32(score)).all()
