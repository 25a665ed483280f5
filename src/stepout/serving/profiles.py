"""Users' profiles: their items and friends in all of a run's data, as the blend weighs them."""

import numpy as np

from stepout.arrays import Ints
from stepout.atomic import read_json
from stepout.blending.blend import MODEL_ALONE, Blend
from stepout.kernels.signals import Profiles
from stepout.kernels.walks import Rows
from stepout.ranking.rescored import before_rescoring
from stepout.runs.blends import load_blend
from stepout.runs.interactions import load_interactions
from stepout.runs.store import load_matrix
from stepout.serving.contents import Contents

NO_ROW = Rows.empty(1)
NOBODY = Profiles(np.full(1, -1, np.int32), NO_ROW, NO_ROW, NO_ROW)


def served_blend(run: Contents) -> Blend | None:
    """Return the served blend, unless there is none or it leaves the model's scores as they are."""

    def load() -> Blend | None:
        if not read_json(run.folder.serving).get("blend"):
            return None
        blend = load_blend(run.folder.served_blend, before_rescoring(run.scores(None)))
        return None if np.array_equal(blend.weights, MODEL_ALONE) else blend

    return run.once("blend", load)


def items_of(run: Contents) -> Rows:
    """Return each user's items, in ascending order."""
    return run.once("items of", lambda: Rows.of(load_interactions(run.folder).sorted_indices()))


def profiles_of(run: Contents, users: Ints) -> Profiles:
    if (blend := served_blend(run)) is not None:
        return blend.profiles(users)
    friends = run.once("friends of", lambda: Rows.of(load_matrix(run.folder.links))).take(users)
    return Profiles(users, items_of(run).take(users), friends, friends)


def extended(run: Contents, profile: Profiles, items: Ints, friends: Ints) -> Profiles | None:
    """Add items and friends to one profile, or return None if none of them is new to it."""
    new_items = sorted(set(items.tolist()).difference(profile.items.columns.tolist()))
    taken = profile.friends.columns.tolist() + profile.users.tolist()
    new_friends = sorted(set(friends.tolist()).difference(taken))
    if not (new_items or new_friends):
        return None
    return Profiles(
        profile.users,
        with_first(profile.items, new_items, run.once("fresh weight", lambda: _fresh_weight(run))),
        with_first(profile.friends, new_friends),
        with_first(profile.followed, new_friends),
    )


def with_first(row: Rows, columns: list[int], value: float = 1) -> Rows:
    """Put further entries at the start of a single row, which is where the blend's walks begin."""
    both = np.concatenate([np.array(columns, np.int32), row.columns])
    values = np.concatenate([np.full(len(columns), value, np.float32), row.values])
    return Rows(np.array([0, len(both)], np.int32), both, values)


def _fresh_weight(run: Contents) -> float:
    """Return the weight of a new item: that of the latest interactions, or without times 1."""
    blend = served_blend(run)
    is_dated = blend is not None and len(blend.neighbourhood.recent)
    return float(blend.neighbourhood.items_of.values.max()) if blend and is_dated else 1.0
