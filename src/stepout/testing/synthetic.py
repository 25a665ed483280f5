"""Synthetic data whose right recommendations are known."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from stepout.arrays import Sparse
from stepout.data.network import Network


def planted(
    seed: int = 0, users: int = 120, items: int = 80, groups: int = 4
) -> tuple[Network, Sparse]:
    """Return a network in which users like and befriend only their group, and a held-out part.

    User k and item k belong to the group k % groups. The held-out part is users × items.
    """
    rng = np.random.default_rng(seed)
    user_group, item_group = np.arange(users) % groups, np.arange(items) % groups
    likes = (user_group[:, None] == item_group) & (rng.random((users, items)) < 0.5)
    held_out = likes & (rng.random(likes.shape) < 0.2)
    links = np.triu((user_group[:, None] == user_group) & (rng.random((users, users)) < 0.2), 1)
    return Network(sparse(likes & ~held_out), sparse(links | links.T)), sparse(held_out)


def with_features(network: Network) -> Network:
    """Give each user and item five random features."""
    rng = np.random.default_rng(0)
    users, items = (rng.normal(size=(rows, 5)) for rows in network.interactions.shape)
    return Network(network.interactions, network.links, users, items)


def sparse(dense: ArrayLike) -> Sparse:
    """Return a dense matrix in the form that a network holds: CSR, of float32."""
    return csr_array(np.asarray(dense, np.float32))
