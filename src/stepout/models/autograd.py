"""The compiled loops, and constant maps on any device, as differentiable functions."""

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


class _Times(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor, *base: Tensor) -> Tensor:
        ctx.save_for_backward(x, weights)
        ctx.bases = len(base)
        return _run(tall.times, x, weights, *base)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, weights = ctx.saved_tensors
        of_x = _run(tall.times, *grads, weights.T) if ctx.needs_input_grad[0] else None
        return of_x, _run(tall.cross, x, *grads), *grads[: ctx.bases]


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
        slopes = with_values(ctx.csr, grads[0].contiguous().numpy())
        return None, _run(products.gather, slopes, right), _run(products.scatter, slopes, left)


linear: Callable[..., Tensor] = _Linear.apply
"""(map, transposed, x, *base): a linear map of x, to which the map itself adds the base."""
tensor_linear: Callable[[TensorMap, TensorMap, Tensor], Tensor] = _TensorLinear.apply
"""As `linear`, for maps of tensors. torch's own gradient converts a sparse matrix on every call."""
times: Callable[..., Tensor] = _Times.apply
stack: Callable[[Tensor, Tensor], Tensor] = _Stack.apply
split: Callable[[Tensor, int], tuple[Tensor, Tensor]] = _Split.apply
unit_rows: Callable[[Tensor], Tensor] = _UnitRows.apply
dots: Callable[[Sparse, Tensor, Tensor], Tensor] = _Dots.apply
