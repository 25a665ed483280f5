"""From a user's profile and the model's best items to blended scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stepout.arrays import Floats, Ints
from stepout.kernels.layout import aligned_empty
from stepout.kernels.signals import SIGNALS, Neighbourhood, Profiles, in_model_units, signals
from stepout.kernels.threads import in_blocks
from stepout.kernels.walks import Rows
from stepout.models.vectors import Vectors

CANDIDATES = 200
"""The blend starts from so many of the model's best items."""
TERMS = ("constant", "own_items", "friends", "itself", "popularity")
"""A signal's weight is a sum of these terms, which `Signals.terms` defines."""
MODEL_ALONE = np.zeros((len(TERMS), len(SIGNALS)), np.float32)
"""With these weights, the blend is its model."""
MODEL_ALONE[0, 0] = 1


@dataclass(frozen=True)
class Signals:
    """These are some users' candidates. A user's are together, and the model's best come first."""

    starts: Ints
    items: Ints
    values: Floats
    """This is SIGNALS × candidates. Each signal has the mean 0 among a user's candidates."""
    sizes: Floats
    """This is 2 × users: log(1 + x) of their numbers of items and of friends."""

    def terms(self) -> list[Floats]:
        """Return the value of each of TERMS, in a shape that broadcasts to that of the signals."""
        own_items, friends = self.sizes.repeat(np.diff(self.starts), axis=1)
        popularity = self.values[SIGNALS.index("popularity")]
        return [np.ones(1, np.float32), own_items, friends, self.values, popularity]

    def contributions(self, weights: Floats) -> Floats:
        """Return what each signal adds to each candidate's score. `weights` is TERMS × SIGNALS."""
        total = np.zeros_like(self.values)
        for of_term, term in zip(weights, self.terms(), strict=True):
            if of_term.any():
                total += of_term[:, None] * term
        return total * self.values


@dataclass(frozen=True)
class Blend:
    """A blend finds a user's candidates and their signals, and weighs those into one score."""

    neighbourhood: Neighbourhood
    vectors: Vectors
    """These are the model's, which end in its popularity term. Another system's have no width."""
    weights: Floats
    """This is TERMS × SIGNALS."""

    @cached_property
    def directions(self) -> Floats:
        """Return the item vectors at length 1, aligned to cache lines for faster loads."""
        found = self.vectors.item_directions()
        aligned = aligned_empty(*found.shape)
        aligned[:] = found
        return aligned

    def profiles(self, users: Ints) -> Profiles:
        """Return the profiles of users whom the neighbourhood knows."""
        known = self.neighbourhood
        rows = (each.take(users) for each in (known.items_of, known.friends_of, known.followed_by))
        return Profiles(users.astype(np.int32), *rows)

    def signals(self, profiles: Profiles, user_vectors: Floats, best: Rows) -> Signals:
        """`best` has the model's CANDIDATES best items for each profile, outside its own."""
        users, items = map(np.ascontiguousarray, (user_vectors, self.vectors.items))
        found = signals(self.neighbourhood, profiles, best, users, items, self.directions)
        sizes = np.diff([profiles.items.starts, profiles.friends.starts])
        return Signals(*found, np.log1p(sizes, dtype=np.float32))

    def rescore(self, found: Signals, best: Rows) -> Rows:
        """Return each user's candidates, best first, with scores on the scale of the model's."""
        blended = Rows(found.starts, found.items, found.contributions(self.weights).sum(axis=0))
        return Rows(found.starts, *in_model_units(best, blended))

    def of_known(self, users: Ints, best: Rows) -> Signals:
        """Return the signals of users whom the neighbourhood knows. `best` has a row for each."""
        return self.signals(self.profiles(users), self.vectors.users[users], best)

    def rescore_known(self, users: Ints, best: Rows) -> Rows:
        """Rescore any number of known users, on all the cores. `best` has a row for each."""
        if np.array_equal(self.weights, MODEL_ALONE):
            return best

        def some(rows: slice) -> Rows:
            return self.rescore(self.of_known(users[rows], best.block(rows)), best.block(rows))

        return Rows.joined(in_blocks(some, len(users)))
