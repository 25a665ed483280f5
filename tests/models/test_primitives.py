import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from samples import masks, sparse
from stepout.data.network import pattern
from stepout.models.embedding import principal_components
from stepout.models.losses import LOSSES
from stepout.models.primitives import Backend, Matrix


@pytest.mark.parametrize("compiled", [True, False])
@given(masks(7, 7).filter(np.any), st.integers(1, 40))
def test_values_and_gradients_match_dense_torch(compiled, mask, width):
    torch.manual_seed(0)
    dense = torch.tensor(mask) * (1 + torch.rand(mask.shape))
    matrix = Matrix(sparse(dense.numpy()), Backend(torch.device("cpu"), compiled))
    left, right = (torch.randn(rows, width, requires_grad=True) for rows in mask.shape)
    largest = right.where(dense[:, :, None] > 0, -torch.inf).amax(1)
    weights, backend = torch.randn(width, width, requires_grad=True), matrix.backend
    graph = dense @ dense.T / 100
    both, symmetric = torch.cat([left, right]), Matrix(sparse(graph.numpy()), backend)
    cases = [
        (backend.matmul(left, weights), left @ weights, [left, weights]),
        (backend.matmul(left, weights, left), left + left @ weights, [left, weights]),
        (backend.stack(left, right), both, [left, right]),
        (backend.split(both, len(left))[1], right + 0 * left.sum(), [left, right]),
        (Matrix(matrix.csr, backend, keep_transpose=True) @ right, dense @ right, [right]),
        (matrix[np.array([0, 0])] @ right, dense[[0, 0]] @ right, [right]),
        (symmetric.diffuse(left, 2), graph @ left + graph @ graph @ left, [left]),
        (
            symmetric.diffuse(left, 2, torch.full([symmetric.csr.nnz], 0.5)),
            graph @ left / 2 + graph @ graph @ left / 4,
            [left],
        ),
        (matrix[np.array([0])].max_pool(right), largest.where(largest.isfinite(), 0)[:1], [right]),
        (matrix @ right, dense @ right, [right]),
        (matrix.matmul_add(left, right), left + dense @ right, [left, right]),
        (matrix.backend.unit_rows(left), left / left.norm(dim=1, keepdim=True), [left]),
        (matrix.max_pool(right), largest.where(largest.isfinite(), 0), [right]),
        (matrix.dots(left, right), (left @ right.T)[torch.tensor(mask)], [left, right]),
    ]
    for ours, theirs, inputs in cases:
        grad = torch.randn_like(theirs)
        found, expected = (
            (value, *torch.autograd.grad(value, inputs, grad, retain_graph=True))
            for value in (ours, theirs)
        )
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", LOSSES)
@given(
    st.lists(st.integers(0, 40), min_size=1, max_size=9).filter(any),
    st.integers(2, 40),
    st.sampled_from([1, 33, 128]),
    st.sampled_from([0.1, 1, 300]),
)
def test_the_compiled_losses_and_their_gradients_are_torchs(name, positives, width, dim, scale):
    torch.manual_seed(0)
    starts = np.r_[0, np.cumsum(positives) * width].astype(np.int32)
    items = torch.randint(7, [starts[-1]], dtype=torch.int32).numpy()
    pairs, weights = pattern(starts, items, (len(positives), 7)), torch.rand(sum(positives), width)
    sides = [(torch.randn(rows, dim) / dim**0.25).requires_grad_() for rows in pairs.shape]
    results = []
    for compiled in (True, False):
        matrix = Matrix(pairs, Backend(torch.device("cpu"), compiled))
        loss = 3 * matrix.loss(name, *sides, weights, scale)
        results.append([loss, *torch.autograd.grad(loss, sides)])
    torch.testing.assert_close(*results, atol=1e-2 * scale, rtol=1e-3)


@given(masks(7, 7), st.integers(1, 140))
def test_a_compact_stack_rounds_to_bfloat16_and_gives_float32_gradients(mask, width):
    torch.manual_seed(0)
    parts = [torch.randn(rows, width, requires_grad=True) for rows in mask.shape]
    stacked = Backend.on("cpu").stack(*parts, compact=True)
    assert stacked.dtype == torch.bfloat16
    torch.testing.assert_close(stacked.float(), torch.cat(parts), atol=0, rtol=2**-8)
    grads = torch.autograd.grad(stacked, parts, stacked.detach())
    assert torch.equal(torch.cat(grads), stacked.float())


@pytest.mark.parametrize("known", [0, 1, 2, 30])
def test_compact_features_are_finite_and_unknown_rows_stay_zero(known):
    features = np.zeros((40, 10), np.float32)
    features[:known] = np.random.default_rng(0).normal(size=(known, 10))
    out = principal_components(features, 4)
    assert out.shape == (40, 4)
    assert np.isfinite(out).all()
    assert not out[known:].any()


def test_torchs_dots_in_parts_are_those_of_the_whole(monkeypatch):
    torch.manual_seed(0)
    matrix = Matrix(sparse(np.tri(9)), Backend(torch.device("cpu"), compiled=False))
    sides, results = [torch.randn(9, 4, requires_grad=True) for _ in "lr"], []
    for numbers in (1000, 30):
        monkeypatch.setattr("stepout.models.primitives._NUMBERS_AT_ONCE", numbers)
        dots = matrix.dots(*sides)
        results.append([dots, *torch.autograd.grad(dots.square().sum(), sides)])
    torch.testing.assert_close(*results)
