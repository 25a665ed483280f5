"""Fitting a blend on the validation part, and scoring its users without their own rows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.blending.blend import Blend, Signals
from stepout.blending.fitting import FOLDS, Fitted, fit_weights
from stepout.data.network import row_sizes
from stepout.kernels.signals import SIGNALS
from stepout.kernels.threads import in_blocks
from stepout.kernels.walks import Rows
from stepout.metrics.accuracy import users_with_items
from stepout.ranking.blended import for_all_users
from stepout.seeds import stream

# Signals are found for a sample of the users, who have about so many candidates in all.
_MOST_CANDIDATES = 3_000_000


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
        rows, sizes, items, values, of_users, targets = (
            np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)
        )
        values[[SIGNALS.index(name) for name in without]] = 0
        found = Signals(np.r_[0, sizes.cumsum()], items, values, of_users)
        return fit_weights(found, targets, self.folds[rows], rng)

    def cross_fitted(self, fitted: Fitted) -> Rows:
        """Score each validation user's candidates by the weights of the other folds."""
        parts = []
        for fold, weights in enumerate(fitted.without_fold):
            users = self.users[self.folds == fold]
            blend = replace(self.blend, weights=weights)
            parts.append(blend.rescore_known(users, self.best.take(users)))
        rows = Rows.joined(parts).take(np.argsort(self.folds, stable=True).argsort())
        return for_all_users(rows, self.users, self.valid.shape[0])

    def _with_hits(self, rows: Ints) -> tuple[Ints, Ints, Ints, Floats, Floats, Floats]:
        """Return the parts of `Signals` for those of these rows with a hit, and the targets."""
        users = self.users[rows]
        found, own = self.blend.of_known(users, self.best.take(users)), self.valid[users]
        sizes = np.diff(found.starts)
        owners = np.arange(len(users)).repeat(sizes)
        hits = own[owners, found.items] if len(owners) else np.zeros(0, np.float32)
        # An item without users is a candidate only because validation names it: a giveaway.
        hits = hits * (np.diff(self.blend.neighbourhood.users_of.starts)[found.items] > 0)
        # NDCG counts a hit for less the more items its user has to find.
        targets = hits / np.sqrt(row_sizes(own).clip(max=self.n))[owners]
        has_hit = np.bincount(owners, hits, len(users)) > 0
        kept = has_hit[owners]
        of_candidates = found.items[kept], found.values[:, kept]
        return rows[has_hit], sizes[has_hit], *of_candidates, found.sizes[:, has_hit], targets[kept]
