"""torch's autograd functions for the compiled loops, and for constant linear maps."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from stepout.arrays import Floats, Sparse
from stepout.data.network import with_values
from stepout.kernels import products, tall

Map = Callable[..., Floats]
TensorMap = Callable[[Tensor], Tensor]


def _run(kernel: Map, *inputs: "Sparse | Tensor") -> Tensor:
    """Call a compiled loop on tensors, which share their memory with the arrays it gets."""
    arrays = (x.numpy(force=True) if isinstance(x, Tensor) else x for x in inputs)
    return torch.from_numpy(kernel(*arrays))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, map_: Map, transposed: Map, x: Tensor, *base: Tensor) -> Tensor:
        ctx.transposed, ctx.bases = transposed, len(base)
        return _run(map_, x, *base)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, _run(ctx.transposed, *grads), *grads[: ctx.bases]


class _TensorLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, map_: TensorMap, transposed: TensorMap, x: Tensor) -> Tensor:
        ctx.transposed = transposed
        return map_(x)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, None, Tensor]:
        return None, None, ctx.transposed(*grads)


class _Matmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor, *base: Tensor) -> Tensor:
        ctx.save_for_backward(x, weights)
        ctx.bases = len(base)
        return _run(tall.matmul, x, weights, *base)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, weights = ctx.saved_tensors
        grad_x = _run(tall.matmul, *grads, weights.T) if ctx.needs_input_grad[0] else None
        return grad_x, _run(tall.transposed_matmul, x, *grads), *grads[: ctx.bases]


class _Stack(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *parts: Tensor) -> Tensor:
        ctx.sizes = [len(part) for part in parts]
        return _run(tall.stack, *parts)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, ...]:
        return grads[0].split_with_sizes(ctx.sizes)


class _Split(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, row: int) -> tuple[Tensor, Tensor]:
        return x[:row], x[row:]

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return _run(tall.stack, *grads), None


class _UnitRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return _run(products.unit_rows, x)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Tensor:
        return _run(products.unit_rows, *ctx.saved_tensors, *grads)


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, csr: Sparse, left: Tensor, right: Tensor) -> Tensor:
        ctx.csr = csr
        ctx.save_for_backward(left, right)
        return _run(products.dots, csr, left, right)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, Tensor, Tensor]:
        left, right = ctx.saved_tensors
        grad = with_values(ctx.csr, grads[0].contiguous().numpy())
        return (
            None,
            _run(products.sparse_matmul, grad, right),
            _run(products.sparse_transposed_matmul, grad, left),
        )


linear: Callable[..., Tensor] = _Linear.apply
"""linear(map, transposed, x, *base) is map(x, *base), for a map of arrays that is linear in x.

The map itself adds the optional base. `transposed` gives the gradient.
"""
tensor_linear: Callable[[TensorMap, TensorMap, Tensor], Tensor] = _TensorLinear.apply
"""This is `linear` for tensors. torch's own gradient would convert a sparse matrix on each call."""
matmul: Callable[..., Tensor] = _Matmul.apply
stack: Callable[[Tensor, Tensor], Tensor] = _Stack.apply
split: Callable[[Tensor, int], tuple[Tensor, Tensor]] = _Split.apply
unit_rows: Callable[[Tensor], Tensor] = _UnitRows.apply
dots: Callable[[Sparse, Tensor, Tensor], Tensor] = _Dots.apply
