"""How much each user's list changes from one point to another."""

import numpy as np

from stepout.arrays import Ints
from stepout.data.network import indicator, row_sizes, without


def new_items(before: Ints, after: Ints) -> tuple[Ints, Ints]:
    """Return the users who have a list `after`, and how many of its items `before` lacks.

    Both hold the items as users × N, with -1 in an empty place.
    """
    shape = len(after), 1 + int(max(before.max(), after.max(), 0))
    old, new = (indicator((x >= 0).nonzero()[0], x[x >= 0], shape) for x in (before, after))
    users = np.flatnonzero(row_sizes(new))
    return users, row_sizes(without(new, old))[users]


def turnover_sentence(counts: Ints) -> str:
    """Say how many lists change and by how much, given each list's number of new items."""
    changed = counts[counts > 0]
    if len(changed) == 0:
        return f"All {len(counts):,} users keep the same items."
    most = np.quantile(changed, 0.99, method="inverted_cdf")
    return (
        f"The list changes for {len(changed):,} of {len(counts):,} users "
        f"({len(changed) / len(counts):.0%}). Those users get {changed.mean():.1f} new items on "
        f"average, and 99% of them at most {most}."
    )
