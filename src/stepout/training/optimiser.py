"""A thin wrapper around torch's fused AdamW step.

torch.optim.AdamW does the same sums, but its first use imports torch's compiler. That adds 0.8 s to
each process, and so to each training under DVC, where DiffNet's 120 epochs on the demo take 1.2 s.
"""

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from stepout.models.base import Model
from stepout.models.primitives import Backend


class AdamW:
    def __init__(self, model: Model, backend: Backend, rate: float, decay: float) -> None:
        self.parameters: list[Tensor] = list(model.parameters())
        self.backend, self.rate, self.decay = backend, rate, decay
        self.means, self.squares = ([torch.zeros_like(p) for p in self.parameters] for _ in "ms")
        self.steps = [p.new_zeros(()) for p in self.parameters]

    def step(self, loss: Tensor) -> None:
        """Take the gradient of the loss, and update the parameters."""
        grads = [grad.contiguous() for grad in torch.autograd.grad(loss, self.parameters)]
        # It splits its work at whole cache lines, so each number is rounded alike.
        with torch.no_grad(), self.backend.threads(reproducible=True):
            adamw(
                self.parameters,
                grads,
                self.means,
                self.squares,
                [],
                self.steps,
                fused=True,
                amsgrad=False,
                maximize=False,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                lr=self.rate,
                weight_decay=self.decay,
            )
