"""How accurate the lists of newcomers are, beside those of a run that was trained with them.

    python benchmarks/newcomers.py FOLDS key=value ...

The data's test part is put aside. Each fold leaves another 15% of the users, with their links, out
of a whole run, and asks that run for their lists by `recommend_for`. After each fold it prints, as
JSON, the NDCG at 10 and at 50 of all the left-out users so far.
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl

import stepout
from stepout.data.network import entry_rows, union
from stepout.engine.plan import CHAIN
from stepout.engine.runner import run_steps
from stepout.metrics.accuracy import list_accuracy, users_with_items
from stepout.ranking.lists import Lists
from stepout.runs.folder import Folder
from stepout.runs.store import load_matrix
from stepout.settings.compose import composed
from stepout.settings.schema import checked

SHARE, CUTOFFS = 0.15, (10, 50)
SETTINGS = ["experiment=quick", "tracking.enabled=false"]


def frame(matrix, first: str, second: str) -> pl.DataFrame:
    """The numbers of the users and items serve as their ids."""
    return pl.DataFrame({first: entry_rows(matrix), second: matrix.indices})


def ndcg(table: pl.DataFrame, test, users) -> np.ndarray:
    """Return cutoffs × users."""
    lists = Lists.of(table.cast({"user": pl.Int32, "item": pl.Int32}))
    among = np.isin(users_with_items(test), users)
    cut = (list_accuracy(lists.where(lists.ranks <= n), test, n) for n in CUTOFFS)
    return np.array([accuracy.ndcg[among] for accuracy in cut])


def main() -> None:
    folds, data = int(sys.argv[1]), Folder(Path("data"))
    of_data = [word for word in sys.argv[2:] if word.startswith("dataset")]
    settings = SETTINGS + [word for word in sys.argv[2:] if word not in of_data]
    run_steps(checked(composed(of_data)), data.root, steps=CHAIN[: CHAIN.index("split") + 1])
    train, valid, test, links = map(load_matrix, (*data.parts, data.links))
    owned, n = union(train, valid), max(CUTOFFS)
    interactions, friendships = frame(owned, "user", "item"), frame(links, "source", "target")
    with_all = stepout.run(interactions, friendships, out="all", overrides=settings)

    fold_of = np.random.default_rng(0).random(owned.shape[0]) // SHARE
    found: dict[str, list[np.ndarray]] = {"trained": [], "newcomer": [], "popular": []}
    for fold in range(folds):
        left_out = np.flatnonzero(fold_of == fold)
        rest = (
            table.filter(~pl.any_horizontal(pl.col(ends).is_in(left_out.tolist())))
            for table, ends in ((interactions, ["user"]), (friendships, ["source", "target"]))
        )
        without = stepout.run(*rest, out=f"without {fold}", overrides=settings)
        users = np.intersect1d(left_out, users_with_items(test))
        profiles = {user: (owned[[user]].indices, links[[user]].indices) for user in users}
        tables = {
            "trained": with_all.recommend(users, n, unknown="popular"),
            "newcomer": pl.concat(
                without.recommend_for(items, friends, n=n).with_columns(user=user)
                for user, (items, friends) in profiles.items()
            ),
            "popular": pl.concat(
                without.recommend(user, n, deny=items, unknown="popular")
                for user, (items, _) in profiles.items()
            ),
        }
        for name, table in tables.items():
            found[name].append(ndcg(table, test, users))
        print(json.dumps(summary({name: np.hstack(x) for name, x in found.items()})), flush=True)


def summary(ndcgs: dict[str, np.ndarray]) -> list[dict[str, float]]:
    """The share's standard error is that of a ratio of paired means."""
    rows = []
    for k, cutoff in enumerate(CUTOFFS):
        ours, theirs = ndcgs["newcomer"][k], ndcgs["trained"][k]
        share = ours.mean() / theirs.mean()
        error = (ours - share * theirs).std() / theirs.mean() / len(ours) ** 0.5
        means = {name: float(values[k].mean()) for name, values in ndcgs.items()}
        rows.append(
            {"n": cutoff, "users": len(ours), **means, "share": float(share), "error": float(error)}
        )
    return rows


if __name__ == "__main__":
    main()
