"""PinSage (Ying et al. 2018): convolutions over the neighbourhoods that random walks find."""

from typing import ClassVar

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import dropout, relu

from stepout.arrays import Ints, Sparse
from stepout.data.network import Network
from stepout.kernels.sampling import most_visited
from stepout.models.base import Batch, Model
from stepout.models.embedding import Embedding, Layer
from stepout.models.primitives import Backend, Matrix
from stepout.seeds import kernel_seed, stream
from stepout.settings.schema import PinSageSettings

_BIAS_SCALE = 0.01


def neighbourhoods(network: Network, settings: PinSageSettings, seed: int) -> Sparse:
    """Find the nodes that each node's random walks on the base graph visit most.

    The result is nodes × nodes, and holds their shares of the visits.
    """
    graph, rng = network.graph(), stream(seed, "walks")
    nodes, visits = most_visited(
        graph.indptr,
        graph.indices,
        settings.walks,
        settings.walk_length,
        settings.neighbours,
        kernel_seed(rng),
    )
    shares = visits / np.maximum(visits.sum(axis=1, keepdims=True), 1)
    starts = np.r_[0, (visits > 0).sum(axis=1).cumsum()].astype(np.int32)
    return csr_array(
        (shares[visits > 0].astype(np.float32), nodes[visits > 0], starts), graph.shape
    )


class Convolution(nn.Module):
    """Algorithm 1 transforms the neighbours, pools them by visits, combines, and normalises."""

    def __init__(self, dim: int, backend: Backend) -> None:
        super().__init__()
        self.message = Layer(backend, torch.eye(dim))
        # A node's own vector starts with no say, or the model learns the training pairs by heart.
        self.combine = Layer(backend, torch.eye(dim), torch.zeros(dim, dim))
        self.biases = nn.Parameter(torch.zeros(2, dim))

    def forward(self, neighbours: Matrix, h: Tensor) -> Tensor:
        first, second = _BIAS_SCALE * self.biases
        pooled = neighbours @ relu(self.message(h) + first)
        return neighbours.backend.unit_rows(relu(self.combine(pooled, h) + second))


class PinSage(Model):
    search_space: ClassVar = {
        "neighbours": (10, 30, 60),
        "layers": (1, 2, 3),
        "margin": (0.1, 0.25, 0.5, 1.0),
        "dropout": (0.0, 0.1, 0.2, 0.4),
    }

    def __init__(
        self, network: Network, settings: PinSageSettings, seed: int, backend: Backend
    ) -> None:
        super().__init__()
        self.settings, self.backend, self.n_users = settings, backend, network.n_users
        self.users = Embedding(
            "users", network.n_users, network.user_features, settings, seed, backend
        )
        self.items = Embedding(
            "items", network.n_items, network.item_features, settings, seed, backend
        )
        self.neighbours = Matrix(
            neighbourhoods(network, settings, seed), backend, keep_transpose=True
        )
        self.convolutions = nn.ModuleList(
            Convolution(settings.dim, backend) for _ in range(settings.layers)
        )
        # It starts by centring each vector, since those from a ReLU all point much the same way.
        self.out = Layer(backend, torch.eye(settings.dim) - 1 / settings.dim)

    def forward(self, users: Ints) -> tuple[Tensor, Tensor]:
        h = self.backend.stack(self.users(), self.items())
        h = dropout(h, self.settings.dropout, self.training)
        for convolution in self.convolutions:
            h = convolution(self.neighbours, h)
        user_vectors, item_vectors = self.backend.split(self.out(h), self.n_users)
        return self.backend.rows(user_vectors, users), item_vectors

    def loss(self, batch: Batch) -> Tensor:
        """Return the max-margin loss: each negative should score a margin below its positive."""
        scores, weights = self.scores(batch), batch.weights
        shortfall = relu(scores[:, 1:] - scores[:, :1] + self.settings.margin)
        return (weights[:, :1] * weights[:, 1:] * shortfall).sum()
