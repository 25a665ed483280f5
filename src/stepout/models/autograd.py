"""torch's autograd functions for the compiled loops, and for constant linear maps."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stepout.arrays import Floats, Sparse
from stepout.data.network import with_values
from stepout.kernels import losses, products, tall
from stepout.kernels.layout import BFLOAT16

Map = Callable[..., Floats]
TensorMap = Callable[[Tensor], Tensor]


def _array(x: Tensor) -> Floats:
    """Return an array that shares the tensor's memory."""
    return (x.detach().view(torch.uint16) if x.dtype == torch.bfloat16 else x).numpy(force=True)


def _tensor(x: Floats) -> Tensor:
    """Return a tensor that shares the array's memory."""
    tensor = torch.from_numpy(x)
    return tensor.view(torch.bfloat16) if x.dtype == BFLOAT16 else tensor


def _run(kernel: Map, *inputs: object) -> Tensor:
    """Call a compiled loop, with arrays in the place of tensors."""
    return _tensor(kernel(*(_array(x) if isinstance(x, Tensor) else x for x in inputs)))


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
    def forward(ctx: Any, bfloat16: bool, *parts: Tensor) -> Tensor:
        ctx.sizes = [len(part) for part in parts]
        return _run(tall.stack, BFLOAT16 if bfloat16 else np.float32, *parts)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        grad = grads[0] if grads[0].dtype == torch.float32 else _run(tall.stack, np.float32, *grads)
        return None, *grad.split_with_sizes(ctx.sizes)


class _Split(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, row: int) -> tuple[Tensor, Tensor]:
        return x[:row], x[row:]

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return _run(tall.stack, _array(grads[0]).dtype, *grads), None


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


class _PairLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, name: str, scale: float, csr: Sparse, left: Tensor, right: Tensor, weights: Tensor
    ) -> Tensor:
        arrays = map(_array, (left, right, weights))
        loss, ctx.slopes, left_grad = losses.pair_loss(name, scale, csr, *arrays)
        ctx.csr = csr
        ctx.save_for_backward(left, _tensor(left_grad))
        return torch.tensor(loss)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        left, left_grad = ctx.saved_tensors
        both = [left_grad, _run(products.sparse_transposed_matmul, ctx.csr, left, ctx.slopes)]
        factor = grads[0].item()
        return None, None, None, *(both if factor == 1 else [factor * x for x in both]), None


linear: Callable[..., Tensor] = _Linear.apply
"""linear(map, transposed, x, *base) is map(x, *base), for a map of arrays that is linear in x.

The map itself adds the optional base. `transposed` gives the gradient.
"""
tensor_linear: Callable[[TensorMap, TensorMap, Tensor], Tensor] = _TensorLinear.apply
"""This is `linear` for tensors. torch's own gradient would convert a sparse matrix on each call."""
matmul: Callable[..., Tensor] = _Matmul.apply
stack: Callable[..., Tensor] = _Stack.apply
split: Callable[[Tensor, int], tuple[Tensor, Tensor]] = _Split.apply
unit_rows: Callable[[Tensor], Tensor] = _UnitRows.apply
dots: Callable[[Sparse, Tensor, Tensor], Tensor] = _Dots.apply
pair_loss: Callable[[str, float, Sparse, Tensor, Tensor, Tensor], Tensor] = _PairLoss.apply
