"""What is known without the test part. Training, re-ranking and the choice see nothing else."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stepout.arrays import Bools, Floats, Ints, Sparse
from stepout.data.network import column_sizes, row_sizes


@dataclass(frozen=True)
class Known:
    """These masks mark the users and items that something other than the test part names.

    Cut down to them, an array is the same whatever the test part holds, down to its shape, and so
    is every random draw over it.
    """

    users: Bools
    items: Bools
    until: float = np.inf
    """Under a split by time, the training part ends at this time."""

    @property
    def shape(self) -> tuple[int, int]:
        """Return the numbers of all users and of all items, known or not."""
        return len(self.users), len(self.items)

    @property
    def nodes(self) -> Bools:
        """Return the mask over the graph's nodes: the users, and then the items."""
        return np.concatenate([self.users, self.items])

    def pairs(self, matrix: Sparse) -> Sparse:
        """Cut a users × items matrix down to the known ones."""
        return matrix[self.users][:, self.items]

    def links(self, matrix: Sparse) -> Sparse:
        """Cut a users × users matrix down to the known ones."""
        return matrix[self.users][:, self.users]

    def with_every_user(self) -> "Known":
        """Return a copy that cuts down the items alone."""
        return Known(np.ones_like(self.users), self.items, self.until)

    def including(self, users: Ints, items: Ints) -> "Known":
        """Return a copy in which these users and items are known too."""
        more_users, more_items = self.users.copy(), self.items.copy()
        more_users[users] = more_items[items] = True
        return Known(more_users, more_items, self.until)


def named_by(links: Sparse, candidates: Sparse) -> Known:
    """Return those whom the links or another system's candidates name."""
    return Known(row_sizes(links) + row_sizes(candidates) > 0, column_sizes(candidates) > 0)


def known_numbers(known: Bools) -> Ints:
    """Return each user's or item's number among the known ones, or -1 if it is unknown."""
    return np.where(known, known.cumsum() - 1, -1).astype(np.int32)


def padded(rows: NDArray[Any], known: Bools, fill: Floats | float = 0) -> NDArray[Any]:
    """Extend the rows of the known users or items to all. The unknown ones get `fill`."""
    everyone = np.full((len(known), *rows.shape[1:]), fill, rows.dtype)
    everyone[known] = rows
    return everyone
