"""Free vectors for users or items, fused with their features."""

import numpy as np
import torch
from torch import Tensor, nn

from stepout.arrays import Floats
from stepout.config import ModelSettings
from stepout.seeds import stream

_FEATURE_LENGTH = 0.3


def parameter(seed: int, name: str, rows: int, columns: int, scale: float) -> nn.Parameter:
    values = stream(seed, name).standard_normal((rows, columns), np.float32)
    return nn.Parameter(scale * torch.from_numpy(values))


class Embedding(nn.Module):
    """A free vector per row, plus a learned map of its features if there are any."""

    features: Tensor | None

    def __init__(
        self, name: str, rows: int, features: Floats | None, settings: ModelSettings, seed: int
    ) -> None:
        super().__init__()
        self.free = parameter(seed, name, rows, settings.dim, 0.01)
        if features is None:
            self.features = None
        else:
            self.features = nn.Buffer(torch.from_numpy(compact(features, settings.components)))
            self.map = nn.Parameter(torch.zeros(self.features.shape[1], settings.dim))

    def forward(self) -> Tensor:
        return self.free if self.features is None else self.free.addmm(self.features, self.map)


def compact(features: Floats, components: int) -> Floats:
    """The leading principal components, half whitened, and scaled to a fixed mean length.

    Mean word vectors vary in few directions, and the map's cost grows with their width. A row of
    zeros means "unknown", and stays one.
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
