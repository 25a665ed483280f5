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
from stepout.kernels.products import gather, scatter, take_rows
from stepout.kernels.selection import largest_rows
from stepout.models import autograd

_NUMBERS_AT_ONCE = 2**27
_Array = TypeVar("_Array", Tensor, Floats)
_sparse_mm: Callable[[Tensor, Tensor], Tensor] = torch.sparse.mm


@dataclass(frozen=True)
class Backend:
    device: torch.device
    compiled: bool
    """Whether the heavy operations run on numba's loops, which need a CPU, or on torch's own."""

    @classmethod
    def on(cls, device: str) -> "Backend":
        return cls(torch.device(device), compiled=device == "cpu")

    @contextmanager
    def threads(self, exact: bool = False) -> Iterator[None]:
        """Beside the compiled loops, torch gets one thread for all that is not `exact`.

        Its sums and its sigmoid round by how they are split, so results would vary with the cores.
        """
        before = torch.get_num_threads()
        torch.set_num_threads(1 if self.compiled and not exact else numba.get_num_threads())
        try:
            yield
        finally:
            torch.set_num_threads(before)

    def tensor(self, array: Floats | Ints) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def rows(self, x: Tensor, rows: Ints) -> Tensor:
        return x.index_select(0, self.tensor(rows).long())

    def times(self, x: Tensor, weights: Tensor, base: Tensor | None = None) -> Tensor:
        """x @ weights for a tall x, plus `base` if there is one."""
        if self.compiled:
            return autograd.times(x, weights, *([] if base is None else [base]))
        return x @ weights if base is None else base.addmm(x, weights)

    def stack(self, top: Tensor, bottom: Tensor) -> Tensor:
        return autograd.stack(top, bottom) if self.compiled else torch.cat([top, bottom])

    def split(self, x: Tensor, row: int) -> tuple[Tensor, Tensor]:
        """The rows before this one, and the rest."""
        top, bottom = (
            autograd.split(x, row) if self.compiled else x.split_with_sizes([row, len(x) - row])
        )
        return top, bottom

    def unit_rows(self, x: Tensor) -> Tensor:
        """Each row at length 1. A row of zeros stays, and passes no gradient back."""
        if self.compiled:
            return autograd.unit_rows(x)
        lengths: Tensor = x.norm(dim=1, keepdim=True)
        return x / lengths.where(lengths > 0, torch.inf)


class Matrix:
    """A constant sparse matrix. It and its transpose go to a device once, when first needed."""

    def __init__(self, csr: Sparse, backend: Backend, lasting: bool = False) -> None:
        """A `lasting` one serves many steps, so that a transposed copy pays."""
        self.csr, self.backend, self.lasting = csr, backend, lasting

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

    def added_to(self, base: Tensor, x: Tensor) -> Tensor:
        """base + self @ x, in one pass."""
        return self._product(x, base) if self.backend.compiled else base + self @ x

    def diffuse(self, x: Tensor, steps: int, scales: Tensor | None = None) -> Tensor:
        """A·x + … + Aᴷ·x, for a symmetric A. That map is its own transpose.

        A is this matrix, with each stored entry multiplied by its scale if there are `scales`.
        """
        if not self.backend.compiled:
            indptr, indices, values = self._arrays
            values = values if scales is None else values * scales
            times = partial(_sparse_mm, _sparse_tensor(indptr, indices, values, self.csr.shape))
            on_device = partial(_horner, times, lambda base, y: base + times(y), steps)
            return autograd.tensor_linear(on_device, on_device, x)
        csr = self.csr if scales is None else with_values(self.csr, self.csr.data * scales.numpy())
        product = partial(gather, csr)
        map_ = partial(_horner, product, lambda base, y: product(y, base), steps)
        return autograd.linear(map_, map_, x)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """left[row] · right[column] for each stored entry, in stored order."""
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

    def largest(self, x: Tensor) -> Tensor:
        """For each row, the elementwise maximum of x over its entries, or 0 if it has none."""
        csr, tensor = self.csr, self.backend.tensor
        if self.backend.compiled:
            winners = largest_rows(csr.indptr, csr.indices, x.detach().contiguous().numpy())
            return x.gather(0, tensor(winners)) * tensor(row_sizes(csr).clip(max=1))[:, None]
        rows, columns = self._entries
        rows, values = rows[:, None].expand(-1, x.shape[1]), x.index_select(0, columns)
        out = x.new_zeros(csr.shape[0], x.shape[1])
        return out.scatter_reduce(0, rows, values, "amax", include_self=False)

    def _product(self, x: Tensor, *base: Tensor) -> Tensor:
        back = partial(gather, self._transposed) if self.lasting else partial(scatter, self.csr)
        return autograd.linear(partial(gather, self.csr), back, x, *base)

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
        """The row and the column of each stored entry."""
        tensor = self.backend.tensor
        return tensor(entry_rows(self.csr)).long(), tensor(self.csr.indices).long()


class _Rows(Matrix):
    """Some rows of a matrix, whose results are picked from those of the whole on the device.

    That spares each batch the upload and the transposition of a matrix of its own.
    """

    def __init__(self, whole: Matrix, rows: Ints) -> None:
        super().__init__(take_rows(whole.csr, rows), whole.backend)
        self.whole, self.rows = whole, rows

    def __matmul__(self, x: Tensor) -> Tensor:
        return self.backend.rows(self.whole @ x, self.rows)

    def largest(self, x: Tensor) -> Tensor:
        return self.backend.rows(self.whole.largest(x), self.rows)


def _sparse_tensor(
    indptr: Tensor, indices: Tensor, values: Tensor, shape: tuple[int, ...]
) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # torch calls its CSR support beta
        return torch.sparse_csr_tensor(indptr, indices, values, shape, check_invariants=False)


def _picked_dots(left: Tensor, right: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    return (left.index_select(0, rows) * right.index_select(0, columns)).sum(1)


def _horner(
    product: Callable[[_Array], _Array],
    added_to: Callable[[_Array, _Array], _Array],
    steps: int,
    x: _Array,
) -> _Array:
    total = x
    for _ in range(steps - 1):
        total = added_to(x, total)
    return product(total)
