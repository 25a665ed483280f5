import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samples import masks, sparse
from stepout.kernels.layout import aligned_empty, reusing_buffers
from stepout.kernels.products import dots, sparse_matmul, sparse_transposed_matmul
from stepout.kernels.tall import matmul, transposed_matmul


@given(masks(12, 12), st.integers(1, 70) | st.integers(120, 290), st.integers(0, 99))
def test_products_match_dense_numpy(mask, width, seed):
    rng = np.random.default_rng(seed)
    dense = mask * rng.uniform(1, 2, mask.shape)
    left, right = (rng.normal(size=(rows, width)).astype(np.float32) for rows in mask.shape)
    matrix = sparse(dense)
    np.testing.assert_allclose(sparse_matmul(matrix, right), dense @ right, atol=1e-4)
    np.testing.assert_allclose(sparse_transposed_matmul(matrix, left), dense.T @ left, atol=1e-4)
    np.testing.assert_allclose(dots(matrix, left, right), (left @ right.T)[mask], atol=1e-4)


def test_the_transposed_product_gives_the_same_bits_on_one_thread():
    rng = np.random.default_rng(0)
    matrix, x = sparse(rng.random((300, 50))), rng.normal(size=(300, 32))
    numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    on_all = sparse_transposed_matmul(matrix, x)
    numba.set_num_threads(1)
    on_one = sparse_transposed_matmul(matrix, x)
    assert np.array_equal(on_all, on_one)


def test_a_wrong_shape_is_refused_before_any_unchecked_read():
    with pytest.raises(ValueError, match="rows"):
        sparse_matmul(sparse(np.ones((2, 5))), np.ones((4, 16)))


def test_long_matrices_span_the_loops_blocks():
    rng = np.random.default_rng(0)
    dense = rng.random((20_000, 9)) * (rng.random((20_000, 9)) < 0.5)
    x, weights = rng.normal(size=(20_000, 33)), rng.normal(size=(9, 33))
    np.testing.assert_allclose(sparse_transposed_matmul(sparse(dense), x), dense.T @ x, atol=1e-2)
    np.testing.assert_allclose(transposed_matmul(dense, x), dense.T @ x, atol=1e-2)
    np.testing.assert_allclose(matmul(dense, weights, x), x + dense @ weights, atol=1e-4)


def test_a_buffer_is_reused_only_when_its_last_view_is_gone():
    pool = {}
    with reusing_buffers(pool):
        view = aligned_empty(2**18, 32)[5:].T
        assert not any(pool.values())
        del view
        [[memory]] = pool.values()
        again, other = aligned_empty(2**18, 32), aligned_empty(2**18, 32)
    assert np.shares_memory(again, memory)
    assert not np.shares_memory(other, memory)
