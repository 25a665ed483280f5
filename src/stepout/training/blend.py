"""Fitting a blend on the validation part, and scoring its users without their own rows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.blending.blend import Blend, Signals
from stepout.blending.fitting import FOLDS, Fitted, fit_weights
from stepout.data.network import row_sizes
from stepout.kernels.signals import SIGNALS
from stepout.kernels.threads import in_blocks
from stepout.kernels.walks import Rows
from stepout.metrics.accuracy import users_with_items
from stepout.seeds import stream

# Signals are found for a sample of the users, who have about so many candidates in all.
_MOST_CANDIDATES = 3_000_000


class _Sample(NamedTuple):
    """These are some users to fit on. `items`, `values` and `sizes` are those of `Signals`."""

    folds: Ints
    lengths: Ints
    """Each user has so many candidates."""
    sizes: Floats
    items: Ints
    values: Floats
    targets: Floats


@dataclass(frozen=True)
class BlendValidation:
    """These are the validation users of a blend, dealt into folds. A hit is a validation item."""

    blend: Blend
    """Its weights are not used."""
    best: Rows
    """Every user has a row of the model's best items."""
    valid: Sparse
    n: int
    """This is the length of the lists."""

    @cached_property
    def users(self) -> Ints:
        return users_with_items(self.valid)

    @cached_property
    def folds(self) -> Ints:
        return stream(0, "blend folds").permutation(len(self.users)) % FOLDS

    def fit(self, without: Collection[str] = ()) -> Fitted:
        """Fit the weights on a sample of the users. The signals named in `without` get none."""
        rng = stream(0, "blend sample")
        order = rng.permutation(len(self.users))
        sizes = np.diff(self.best.starts)[self.users[order]]
        rows = np.sort(order[sizes.cumsum() - sizes < _MOST_CANDIDATES])
        blocks = in_blocks(lambda block: self._with_hits(rows[block]), len(rows))
        sample = _Sample(*(np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)))
        sample.values[[SIGNALS.index(name) for name in without]] = 0
        found = Signals(
            np.r_[0, sample.lengths.cumsum()], sample.items, sample.values, sample.sizes
        )
        return fit_weights(found, sample.targets, sample.folds, rng)

    def cross_fitted(self, fitted: Fitted) -> Rows:
        """Score each validation user's candidates by the weights of the other folds."""
        parts = []
        for fold, weights in enumerate(fitted.without_fold):
            users = self.users[self.folds == fold]
            blend = replace(self.blend, weights=weights)
            parts.append(blend.rescore_known(users, self.best.take(users)))
        users_by_fold = np.argsort(self.folds, stable=True)
        rows = Rows.joined(parts).take(users_by_fold.argsort())
        return rows.placed_at(self.users, self.valid.shape[0])

    def _with_hits(self, rows: Ints) -> _Sample:
        """Return those of these validation users who have a hit among their candidates."""
        users = self.users[rows]
        found, own = self.blend.of_known(users, self.best.take(users)), self.valid[users]
        lengths = np.diff(found.starts)
        owners = np.arange(len(users)).repeat(lengths)
        hits = own[owners, found.items] if len(owners) else np.zeros(0, np.float32)
        # An item without users is a candidate only because validation names it: a giveaway.
        hits = hits * (np.diff(self.blend.neighbourhood.users_of.starts)[found.items] > 0)
        # NDCG counts a hit for less the more items its user has to find.
        targets = hits / np.sqrt(row_sizes(own).clip(max=self.n))[owners]
        has_hit = np.bincount(owners, hits, len(users)) > 0
        of_users = self.folds[rows], lengths, found.sizes
        of_candidates = found.items, found.values, targets
        return _Sample(
            *(each.compress(has_hit, axis=-1) for each in of_users),
            *(each.compress(has_hit[owners], axis=-1) for each in of_candidates),
        )
