"""The differentiable operations that models are built from: numba on a CPU, torch elsewhere."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import entry_rows, with_values
from stepout.kernels.products import dots, gather, scatter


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


class Matrix:
    """A constant sparse matrix."""

    def __init__(self, csr: Sparse, backend: Backend) -> None:
        self.csr, self.backend = csr, backend

    def __getitem__(self, rows: Ints) -> "Matrix":
        return Matrix(self.csr[rows], self.backend)

    def __matmul__(self, x: Tensor) -> Tensor:
        if self.backend.compiled:
            return _product(self.csr, x)
        return self._tensor @ x

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """left[row] · right[column] for each stored entry, in stored order."""
        if self.backend.compiled:
            return _dots(self.csr, left, right)
        rows, columns = map(self.backend.tensor, (entry_rows(self.csr), self.csr.indices))
        return (left.index_select(0, rows.long()) * right.index_select(0, columns.long())).sum(1)

    @cached_property
    def _tensor(self) -> Tensor:
        indptr, indices, data = map(
            self.backend.tensor, (self.csr.indptr, self.csr.indices, self.csr.data)
        )
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR support beta
            return torch.sparse_csr_tensor(
                indptr, indices, data, size=self.csr.shape, check_invariants=False
            )


def _run(kernel: Callable[..., Floats], csr: Sparse, *dense: Tensor) -> Tensor:
    return torch.from_numpy(kernel(csr, *(tensor.detach().numpy() for tensor in dense)))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, csr: Sparse, x: Tensor) -> Tensor:
        ctx.csr = csr
        return _run(gather, csr, x)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, Tensor]:
        return None, _run(scatter, ctx.csr, grads[0])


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


_product: Callable[[Sparse, Tensor], Tensor] = _Product.apply
_dots: Callable[[Sparse, Tensor, Tensor], Tensor] = _Dots.apply
