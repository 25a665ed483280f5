"""The differentiable operations that models are built from: numba on a CPU, torch elsewhere."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import numba
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import entry_rows, row_sizes, with_values
from stepout.kernels.products import sparse_matmul, sparse_transposed_matmul, take_rows
from stepout.kernels.selection import argmax_over_entries
from stepout.models import autograd
from stepout.models.losses import LOSSES

_NUMBERS_AT_ONCE = 2**27
_Array = TypeVar("_Array", Tensor, Floats)
_sparse_mm: Callable[[Tensor, Tensor], Tensor] = torch.sparse.mm


@dataclass(frozen=True)
class Backend:
    """A backend says where a model's tensors live, and offers the dense operations on them."""

    device: torch.device
    compiled: bool
    """If true, the heavy operations run on numba's loops, which need a CPU, and else on torch."""
    bfloat16: bool = True
    """If false, the compiled loops keep even `compact` tensors in float32, as torch does."""

    @classmethod
    def on(cls, device: str) -> "Backend":
        return cls(torch.device(device), compiled=device == "cpu")

    @contextmanager
    def threads(self, reproducible: bool = False) -> Iterator[None]:
        """Give torch one thread beside the compiled loops, or all for `reproducible` work.

        torch's sums and its sigmoid round by how they are split, so on several threads results
        would vary with the cores.
        """
        before = torch.get_num_threads()
        torch.set_num_threads(1 if self.compiled and not reproducible else numba.get_num_threads())
        try:
            yield
        finally:
            torch.set_num_threads(before)

    def tensor(self, array: Floats | Ints) -> Tensor:
        """Return the array as a tensor on the device."""
        return torch.from_numpy(array).to(self.device)

    def rows(self, x: Tensor, rows: Ints) -> Tensor:
        """Return x[rows]."""
        return x.index_select(0, self.tensor(rows).long())

    def matmul(self, x: Tensor, weights: Tensor, base: Tensor | None = None) -> Tensor:
        """Return x @ weights for an x of many rows, plus `base` if there is one."""
        if self.compiled:
            return autograd.matmul(x, weights, *([] if base is None else [base]))
        return x @ weights if base is None else base.addmm(x, weights)

    def stack(self, *parts: Tensor, compact: bool = False) -> Tensor:
        """Return the rows of the parts, one after another.

        A `compact` result is bfloat16 where the backend has that, and so is all that `Matrix`,
        `unit_rows` and `split` make of it. The compiled loops mostly wait for memory.
        """
        if self.compiled:
            return autograd.stack(compact and self.bfloat16, *parts)
        return torch.cat(parts)

    def split(self, x: Tensor, row: int) -> tuple[Tensor, Tensor]:
        """Return x[:row] and x[row:]."""
        top, bottom = (
            autograd.split(x, row) if self.compiled else x.split_with_sizes([row, len(x) - row])
        )
        return top, bottom

    def unit_rows(self, x: Tensor) -> Tensor:
        """Scale each row to length 1. A row of zeros stays, and passes no gradient back."""
        if self.compiled:
            return autograd.unit_rows(x)
        lengths: Tensor = x.norm(dim=1, keepdim=True)
        return x / lengths.where(lengths > 0, torch.inf)


class Matrix:
    """This is a constant sparse matrix. It and its transpose go to a device once, when needed."""

    def __init__(self, csr: Sparse, backend: Backend, keep_transpose: bool = False) -> None:
        """Wrap a CSR matrix. `keep_transpose` speeds up the gradient of one that is used often."""
        self.csr, self.backend, self.keep_transpose = csr, backend, keep_transpose

    def __getitem__(self, rows: Ints) -> "Matrix":
        if self.backend.compiled:
            return Matrix(take_rows(self.csr, rows), self.backend)
        return _Rows(self, rows)

    def __matmul__(self, x: Tensor) -> Tensor:
        if self.backend.compiled:
            return self._product(x)
        return autograd.tensor_linear(
            partial(_sparse_mm, self._tensor), lambda y: _sparse_mm(self._transposed_tensor, y), x
        )

    def matmul_add(self, base: Tensor, x: Tensor) -> Tensor:
        """Return base + self @ x, computed in one pass."""
        return self._product(x, base) if self.backend.compiled else base + self @ x

    def diffuse(self, x: Tensor, steps: int, scales: Tensor | None = None) -> Tensor:
        """Return A·x + … + Aᴷ·x, where K is `steps`. A must be symmetric.

        A is this matrix, with each stored entry multiplied by its scale if there are `scales`. The
        map is its own transpose, and so gives its own gradient.
        """
        if not self.backend.compiled:
            indptr, indices, values = self._arrays
            values = values if scales is None else values * scales
            product = partial(_sparse_mm, _sparse_tensor(indptr, indices, values, self.csr.shape))
            on_device = partial(_sum_of_powers, product, lambda base, y: base + product(y), steps)
            return autograd.tensor_linear(on_device, on_device, x)
        csr = self.csr if scales is None else with_values(self.csr, self.csr.data * scales.numpy())
        kernel = partial(sparse_matmul, csr)
        map_ = partial(_sum_of_powers, kernel, lambda base, y: kernel(y, base), steps)
        return autograd.linear(map_, map_, x)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """Return left[row] · right[column] for each stored entry, in stored order."""
        if self.backend.compiled:
            return autograd.dots(self.csr, left, right)
        rows, columns = self._entries
        size = max(1, _NUMBERS_AT_ONCE // left.shape[1])
        if len(rows) <= size:
            return _picked_dots(left, right, rows, columns)
        # The picked rows would not fit a GPU, so each part picks them again on the way back.
        parts = zip(rows.split(size), columns.split(size), strict=True)
        return torch.cat(
            [checkpoint(_picked_dots, left, right, *part, use_reentrant=False) for part in parts]
        )

    def loss(
        self, name: str, left: Tensor, right: Tensor, weights: Tensor, scale: float = 1
    ) -> Tensor:
        """Return one of `LOSSES` of the logits `scale` · `dots`, laid out as `weights` is."""
        if self.backend.compiled:
            return autograd.pair_loss(name, scale, self.csr, left, right, weights)
        return LOSSES[name](scale * self.dots(left, right).view_as(weights), weights)

    def max_pool(self, x: Tensor) -> Tensor:
        """Return, for each row, the elementwise maximum of x over its entries, or 0 without any."""
        csr, tensor = self.csr, self.backend.tensor
        if self.backend.compiled:
            winners = argmax_over_entries(csr.indptr, csr.indices, x.detach().contiguous().numpy())
            return x.gather(0, tensor(winners)) * tensor(row_sizes(csr).clip(max=1))[:, None]
        rows, columns = self._entries
        rows, values = rows[:, None].expand(-1, x.shape[1]), x.index_select(0, columns)
        out = x.new_zeros(csr.shape[0], x.shape[1])
        return out.scatter_reduce(0, rows, values, "amax", include_self=False)

    def _product(self, x: Tensor, *base: Tensor) -> Tensor:
        back = (
            partial(sparse_matmul, self._transposed)
            if self.keep_transpose
            else partial(sparse_transposed_matmul, self.csr)
        )
        return autograd.linear(partial(sparse_matmul, self.csr), back, x, *base)

    @cached_property
    def _transposed(self) -> Sparse:
        return self.csr.T.tocsr()

    @cached_property
    def _arrays(self) -> tuple[Tensor, Tensor, Tensor]:
        tensor = self.backend.tensor
        return tensor(self.csr.indptr), tensor(self.csr.indices), tensor(self.csr.data)

    @cached_property
    def _tensor(self) -> Tensor:
        return _sparse_tensor(*self._arrays, self.csr.shape)

    @cached_property
    def _transposed_tensor(self) -> Tensor:
        return Matrix(self._transposed, self.backend)._tensor

    @cached_property
    def _entries(self) -> tuple[Tensor, Tensor]:
        """Return the row and the column of each stored entry."""
        tensor = self.backend.tensor
        return tensor(entry_rows(self.csr)).long(), tensor(self.csr.indices).long()


class _Rows(Matrix):
    """These rows of a matrix pick their results from those of the whole, on the device.

    That spares each batch the upload and the transposition of a matrix of its own.
    """

    def __init__(self, whole: Matrix, rows: Ints) -> None:
        super().__init__(take_rows(whole.csr, rows), whole.backend)
        self.whole, self.rows = whole, rows

    def __matmul__(self, x: Tensor) -> Tensor:
        return self.backend.rows(self.whole @ x, self.rows)

    def max_pool(self, x: Tensor) -> Tensor:
        return self.backend.rows(self.whole.max_pool(x), self.rows)


def _sparse_tensor(
    indptr: Tensor, indices: Tensor, values: Tensor, shape: tuple[int, ...]
) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # torch calls its CSR support beta
        return torch.sparse_csr_tensor(indptr, indices, values, shape, check_invariants=False)


def _picked_dots(left: Tensor, right: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    return (left.index_select(0, rows) * right.index_select(0, columns)).sum(1)


def _sum_of_powers(
    product: Callable[[_Array], _Array],
    matmul_add: Callable[[_Array, _Array], _Array],
    steps: int,
    x: _Array,
) -> _Array:
    """Return A·x + … + Aᴷ·x by Horner's rule, given y ↦ A·y and (base, y) ↦ base + A·y."""
    total = x
    for _ in range(steps - 1):
        total = matmul_add(x, total)
    return product(total)
