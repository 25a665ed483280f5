"""Joint diffusion: users and items both take in their neighbours, over the whole base graph."""

from typing import ClassVar

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from stepout.arrays import Ints
from stepout.data.network import Network, adjacency, entry_rows, pattern, with_values
from stepout.kernels.layout import BFLOAT16
from stepout.kernels.products import sparse_matmul
from stepout.kernels.tall import matmul, stack, transposed_matmul
from stepout.models.base import Batch, Model
from stepout.models.embedding import Embedding
from stepout.models.primitives import Backend, Matrix
from stepout.seeds import stream
from stepout.settings.schema import JointSettings

_START_ROUNDS, _START_SCALE = 8, 0.1


class Joint(Model):
    batches_of_pairs = True
    negatives_by_popularity = True
    search_space: ClassVar = {
        "dim": (64, 128, 256),
        "negatives": (16, 32, 64, 128),
        "layers": (1, 2, 3, 4),
        "link_weight": (0.1, 0.3, 1.0, 3.0),
        "link_loss": (0.0, 0.3, 1.0, 3.0),
        "temperature": (0.05, 0.07, 0.1, 0.13, 0.17, 0.21, 0.26, 0.33, 0.42, 0.55, 0.7, 0.85, 1.0),
    }
    edge_positions: Tensor

    def __init__(
        self, network: Network, settings: JointSettings, seed: int, backend: Backend
    ) -> None:
        super().__init__()
        self.network, self.settings, self.backend = network, settings, backend
        self.users = Embedding(
            "users", network.n_users, network.user_features, settings, seed, backend
        )
        self.items = Embedding(
            "items", network.n_items, network.item_features, settings, seed, backend
        )
        self.temperature = float(settings.temperature)
        self.rng = stream(seed, "link batches")

        # Each edge holds the position of its interaction, from 1, or -1 if it is a link.
        train = network.interactions
        positions = csr_array(
            (np.arange(1.0, train.nnz + 1), train.indices, train.indptr), train.shape
        )
        graph = adjacency(-network.links, positions)
        self.edge_positions = nn.Buffer(torch.from_numpy(graph.data.clip(0).astype(np.int32)))
        weights, rows = np.where(graph.data < 0, settings.link_weight, 1), entry_rows(graph)
        degrees = np.bincount(rows, weights)
        normalised = weights / np.sqrt(degrees[rows] * degrees[graph.indices])
        self.graph = Matrix(with_values(graph, normalised), backend)
        self._initialise_spectrally()

    @torch.no_grad()
    def _initialise_spectrally(self) -> None:
        """Turn the random vectors towards the leading eigenvectors, by subspace iteration."""
        x = stack(BFLOAT16, self.users.free.numpy(), self.items.free.numpy())
        for _ in range(_START_ROUNDS):
            x = sparse_matmul(self.graph.csr, x, x)
        x = stack(np.float32, x)
        gram = transposed_matmul(x, x)
        ridge = 1e-4 * gram.diagonal().mean() * np.eye(len(gram))
        x = matmul(x, np.linalg.inv(np.linalg.cholesky(gram + ridge)).T)
        start = torch.from_numpy(x)
        start *= _START_SCALE / start.std()
        self.users.free.copy_(start[: self.network.n_users])
        self.items.free.copy_(start[self.network.n_users :])

    def forward(self, users: Ints) -> tuple[Tensor, Tensor]:
        u, v = self._unit_vectors()
        return self.backend.rows(u, users).float() / self.temperature, v.float()

    def loss(self, batch: Batch) -> Tensor:
        """Return the softmax loss of the batch's interactions, and of a like share of the links.

        The batch's own interactions are masked out of the graph, as unseen ones will be.
        """
        kept = batch.weights.new_ones(self.network.interactions.nnz + 1)
        kept.index_fill_(0, self.backend.tensor(batch.positions).long() + 1, 0)
        u, v = self._unit_vectors(kept.index_select(0, self.edge_positions))
        loss = batch.pairs.loss("softmax", u, v, batch.weights, 1 / self.temperature)
        if self.network.links.nnz and self.settings.link_loss:
            pairs, width = self._link_pairs(len(batch.weights)), 1 + self.settings.link_negatives
            weights = batch.weights.new_full(
                (pairs.csr.nnz // width, width), self.settings.link_loss
            )
            loss = loss + pairs.loss("softmax", u, u, weights, 1 / self.temperature)
        return loss

    def _unit_vectors(self, edge_scales: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the users' and the items' rows of Â·E + … + Âᴷ·E, each at length 1.

        Â is the normalised graph, and E holds the embeddings. The sum leaves out E itself, so that
        the model cannot learn a node by heart.
        """
        free = self.backend.stack(self.users(), self.items(), compact=True)
        directions = self.backend.unit_rows(
            self.graph.diffuse(free, self.settings.layers, edge_scales)
        )
        return self.backend.split(directions, self.network.n_users)

    def _link_pairs(self, interactions: int) -> Matrix:
        """Draw the same share of the links as the batch has of the interactions, with negatives."""
        links, width = self.network.links, 1 + self.settings.link_negatives
        count = -(-links.nnz * interactions // (2 * self.network.interactions.nnz))
        drawn = self.rng.integers(links.nnz, size=(count, width), dtype=np.int32)
        drawn[:, 0].sort()
        starts = np.searchsorted(drawn[:, 0], links.indptr).astype(np.int32) * width
        return Matrix(pattern(starts, links.indices.take(drawn.ravel()), links.shape), self.backend)
