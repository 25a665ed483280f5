"""The items' vectors, laid out to answer one user at a time."""

import numpy as np

from stepout.arrays import Floats, Ints
from stepout.kernels.search import LEAST_SLACK, PANEL, Search, among_all, few_scores, rough_scores
from stepout.ranking.top_n import order_of_ties

_LEVELS = 254
# This share of a column's largest number covers the rounding of a float32 sum.
_ROUNDING = 1e-4


class ItemIndex:
    """An index finds the same items and scores as `top_n`. It takes a quarter more memory."""

    def __init__(self, items: Floats, only: Ints | None = None) -> None:
        """With `only`, a search can find the best among those items alone."""
        self.items, self._only = np.ascontiguousarray(items, np.float32), only
        coded = self.items if only is None else self.items[only]
        self._count, width = coded.shape
        low, high = self.items.min(axis=0), self.items.max(axis=0)
        self._steps = np.where(high > low, (high - low) / _LEVELS, 1).astype(np.float32)
        self._rounding = _ROUNDING * np.maximum(high, -low)
        self._errors = (high - low) / _LEVELS + self._rounding
        panels = np.zeros((-(-self._count // PANEL), width, PANEL), np.int8)
        for panel, start in zip(panels, range(0, self._count, PANEL), strict=True):
            levels = np.rint((coded[start : start + PANEL] - low) / self._steps)
            panel[:, : len(levels)] = levels.T - _LEVELS // 2
        self._codes = panels.reshape(len(panels) * width, PANEL)
        self._order = order_of_ties(len(items))
        self._places = self._order.argsort().astype(np.int32)

    def search(self, users: Floats) -> Search:
        """Begin a search for these vectors, with every item open. It takes users × items floats."""
        rough, slack = rough_scores(users, self._codes, self._steps, self._errors, self._count)
        if self._only is not None:
            rough = among_all(rough, self._only, len(self.items))
        is_whole = self._only is None
        return Search(users, self.items, rough, slack, self._order, self._places, is_whole)

    def search_among(self, users: Floats, few: Ints) -> Search:
        """Begin a search in which only a few items are open, and so no other is read."""
        slack = (np.abs(users) * self._rounding).sum(axis=1) + LEAST_SLACK
        rough = few_scores(users, self.items, few)
        return Search(users, self.items, rough, slack, self._order, self._places, True)
