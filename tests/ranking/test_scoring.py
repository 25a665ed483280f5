import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from samples import sparse
from stepout.data.known import Known
from stepout.models.vectors import Vectors
from stepout.runs.scoring import evaluated, evaluated_and_validated


@given(st.integers(1, 30), st.integers(1, 8), st.floats(0, 1), st.integers(0, 99))
def test_one_ranking_gives_the_lists_of_two(items, n, held_out, seed):
    rng = np.random.default_rng(seed)
    vectors = Vectors(*(rng.integers(3, size=(rows, 2)).astype(np.float32) for rows in (9, items)))
    known = Known(np.ones(9, bool), np.r_[True, rng.random(items - 1) < 0.9])
    in_training = rng.random((9, items)) < 0.2
    exclusions = sparse(in_training), sparse(in_training | (rng.random((9, items)) < held_out))
    found = evaluated_and_validated(vectors, known, *exclusions, n, "cpu")
    for lists, excluded in zip(found, reversed(exclusions), strict=True):
        np.testing.assert_equal(vars(lists), vars(evaluated(vectors, known, excluded, n)))
