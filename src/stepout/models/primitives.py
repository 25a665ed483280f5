"""The differentiable operations that models are built from: numba on a CPU, torch elsewhere."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import entry_rows, row_sizes, with_values
from stepout.kernels.products import dots, gather, scatter, unit_rows
from stepout.kernels.selection import largest_rows


@dataclass(frozen=True)
class Backend:
    device: torch.device
    compiled: bool
    """Whether the sparse operations run on numba's loops, which need a CPU, or on torch's own."""

    @classmethod
    def on(cls, device: str) -> "Backend":
        return cls(torch.device(device), compiled=device == "cpu")

    def tensor(self, array: Floats | Ints) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def rows(self, x: Tensor, rows: Ints) -> Tensor:
        return x.index_select(0, self.tensor(rows).long())

    def unit_rows(self, x: Tensor) -> Tensor:
        """Each row at length 1. A row of zeros stays, and passes no gradient back."""
        if self.compiled:
            return _unit_rows(x)
        lengths: Tensor = x.norm(dim=1, keepdim=True)
        return x / lengths.where(lengths > 0, torch.inf)


class Matrix:
    """A constant sparse matrix."""

    def __init__(self, csr: Sparse, backend: Backend, symmetric: bool = False) -> None:
        self.csr, self.backend, self.symmetric = csr, backend, symmetric

    def __getitem__(self, rows: Ints) -> "Matrix":
        return Matrix(self.csr[rows], self.backend)

    def __matmul__(self, x: Tensor) -> Tensor:
        return _product(self, x) if self.backend.compiled else _sparse_mm(self._tensor, x)

    def added_to(self, base: Tensor, x: Tensor) -> Tensor:
        """base + self @ x, in one pass."""
        return _product(self, x, base) if self.backend.compiled else base + self @ x

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """left[row] · right[column] for each stored entry, in stored order."""
        if self.backend.compiled:
            return _dots(self.csr, left, right)
        pick = self.backend.rows
        return (pick(left, entry_rows(self.csr)) * pick(right, self.csr.indices)).sum(1)

    def largest(self, x: Tensor) -> Tensor:
        """For each row, the elementwise maximum of x over its entries, or 0 if it has none."""
        csr, tensor = self.csr, self.backend.tensor
        if self.backend.compiled:
            winners = largest_rows(csr.indptr, csr.indices, x.detach().contiguous().numpy())
            return x.gather(0, tensor(winners)) * tensor(row_sizes(csr).clip(max=1))[:, None]
        rows = tensor(entry_rows(csr)).long()[:, None].expand(-1, x.shape[1])
        values = self.backend.rows(x, csr.indices)
        out = x.new_zeros(csr.shape[0], x.shape[1])
        return out.scatter_reduce(0, rows, values, "amax", include_self=False)

    @cached_property
    def _tensor(self) -> Tensor:
        indptr, indices, data = map(
            self.backend.tensor, (self.csr.indptr, self.csr.indices, self.csr.data)
        )
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR support beta
            return torch.sparse_csr_tensor(
                indptr, indices, data, size=self.csr.shape, check_invariants=False
            )


def _run(kernel: Callable[..., Floats], *inputs: "Sparse | Tensor") -> Tensor:
    arrays = (x.detach().numpy() if isinstance(x, Tensor) else x for x in inputs)
    return torch.from_numpy(kernel(*arrays))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Matrix, x: Tensor, *base: Tensor) -> Tensor:
        ctx.matrix, ctx.bases = matrix, len(base)
        return _run(gather, matrix.csr, x, *base)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        transposed = gather if ctx.matrix.symmetric else scatter
        return None, _run(transposed, ctx.matrix.csr, grads[0]), *grads[: ctx.bases]


class _UnitRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return _run(unit_rows, x)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Tensor:
        return _run(unit_rows, *ctx.saved_tensors, *grads)


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, csr: Sparse, left: Tensor, right: Tensor) -> Tensor:
        ctx.csr = csr
        ctx.save_for_backward(left, right)
        return _run(dots, csr, left, right)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, Tensor, Tensor]:
        left, right = ctx.saved_tensors
        slopes = with_values(ctx.csr, grads[0].contiguous().numpy())
        return None, _run(gather, slopes, right), _run(scatter, slopes, left)


_product: Callable[..., Tensor] = _Product.apply
_sparse_mm: Callable[[Tensor, Tensor], Tensor] = torch.sparse.mm
_unit_rows: Callable[[Tensor], Tensor] = _UnitRows.apply
_dots: Callable[[Sparse, Tensor, Tensor], Tensor] = _Dots.apply
