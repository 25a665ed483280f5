import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from samples import masks, sparse
from stepout.kernels.sampling import draw_unowned


def draws(mask, size, users=None):
    owned = sparse(mask)
    users = np.arange(len(mask)) if users is None else users
    starts, items = draw_unowned(
        owned.indptr, owned.indices, users, mask.shape[1], size, np.uint64(1)
    )
    return np.split(items, starts[1:-1])


@given(masks(8, 30), st.integers(1, 40))
def test_draws_are_distinct_unowned_and_as_many_as_can_be(mask, size):
    for owned, drawn in zip(mask, draws(mask, size), strict=True):
        assert len(set(drawn)) == len(drawn) == min(size, (~owned).sum())
        assert not owned[drawn].any()


def test_draws_are_uniform():
    counts = np.bincount(np.concatenate(draws(np.zeros((4000, 50), bool), 5)))
    assert chisquare(counts).pvalue > 0.01


def test_a_users_draw_does_not_depend_on_the_others():
    mask = np.zeros((9, 500), bool)
    assert np.array_equal(draws(mask, 20)[7], draws(mask, 20, np.array([7]))[0])
