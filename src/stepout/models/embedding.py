"""The learned pieces that models share: free vectors, their fusion with features, and layers."""

import numpy as np
import torch
from torch import Tensor, nn

from stepout.arrays import Floats
from stepout.models.primitives import Backend
from stepout.seeds import stream
from stepout.settings.schema import ModelSettings

_FEATURE_LENGTH = 0.3
_LAYER_SCALE = 0.1


def parameter(seed: int, name: str, rows: int, columns: int, scale: float) -> nn.Parameter:
    """Return a rows × columns parameter, drawn from N(0, scale²) by the seed's stream `name`."""
    values = stream(seed, name).standard_normal((rows, columns), np.float32)
    return nn.Parameter(scale * torch.from_numpy(values))


class Layer(nn.Module):
    """A linear layer computes W · (x₁, x₂, …), where W starts as one given block per input.

    It learns its distance from there, scaled down, so that one rate suits it and the free vectors,
    and weight decay pulls it back to the start instead of to 0.
    """

    start: Tensor

    def __init__(self, backend: Backend, *blocks: Tensor) -> None:
        super().__init__()
        self.backend = backend
        self.start = nn.Buffer(torch.cat(blocks))
        self.change = nn.Parameter(torch.zeros_like(self.start))

    def forward(self, *inputs: Tensor) -> Tensor:
        weights = self.start + _LAYER_SCALE * self.change
        blocks = weights.split([x.shape[1] for x in inputs])
        out = self.backend.matmul(inputs[0], blocks[0])
        for x, block in zip(inputs[1:], blocks[1:], strict=True):
            out = self.backend.matmul(x, block, out)
        return out


class Embedding(nn.Module):
    """Each user or item gets a freely learned vector, plus a learned map of any features."""

    features: Tensor | None

    def __init__(
        self,
        name: str,
        rows: int,
        features: Floats | None,
        settings: ModelSettings,
        seed: int,
        backend: Backend,
    ) -> None:
        super().__init__()
        self.backend = backend
        self.free = parameter(seed, name, rows, settings.dim, 0.01)
        if features is None:
            self.features = None
        else:
            self.features = nn.Buffer(
                torch.from_numpy(principal_components(features, settings.components))
            )
            self.map = nn.Parameter(torch.zeros(self.features.shape[1], settings.dim))

    def forward(self) -> Tensor:
        """Return all the vectors: rows × dim."""
        if self.features is None:
            return self.free
        return self.backend.matmul(self.features, self.map, self.free)


def principal_components(features: Floats, components: int) -> Floats:
    """Project features on their leading components, half whitened, at a fixed mean length.

    Mean word vectors vary in few directions, and the map's cost grows with their width. A row of
    zeros means "unknown", and stays zero. The result is rows × components, or narrower if the
    features are.
    """
    known = features.any(axis=1)
    out = np.zeros((len(features), min(components, features.shape[1])), np.float32)
    if known.any():
        centred = features[known] - features[known].mean(axis=0, dtype=np.float64)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        variances, axes = variances[: -components - 1 : -1], axes[:, : -components - 1 : -1]
        floor = 1e-9 * variances[0] or 1
        scores = centred @ (axes / np.maximum(variances, floor) ** 0.25)
        out[known] = scores * _FEATURE_LENGTH / (np.sqrt(np.square(scores).sum(axis=1).mean()) or 1)
    return out
