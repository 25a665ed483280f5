"""One request at a time from a warm process, beside implicit's ALS with as many factors.

    python benchmarks/serving.py DATA [key=value ...]

DATA is a finished run's folder, or a name in datasets.py, such as "10 × Yelp", which is first run
with `experiment=quick` and these settings. It prints the median times as JSON. The two sides take
turns, on the same users and items. implicit takes and returns numbers, and stepout ids.
"""

import json
import sys
from collections.abc import Callable
from statistics import median
from time import perf_counter

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import stepout
from datasets import DATA
from measuring import Row
from stepout.runs.catalogue import Catalogue
from stepout.runs.folder import Folder
from stepout.runs.interactions import load_interactions
from stepout.runs.store import load_matrix, load_vectors

REQUESTS, ROUNDS, DENIED, ALLOWED = 100, 5, 100, 1000
Call = Callable[[int], object]


def medians(*calls: Call) -> list[float]:
    """Return each call's median time. A first round loads the files, and does not count."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(1 + ROUNDS):
        for call, own in zip(calls, seconds, strict=True):
            for request in range(REQUESTS):
                started = perf_counter()
                call(request)
                own.append(perf_counter() - started)
    return [median(own[REQUESTS:]) for own in seconds]


def row(work: str, ours: float, theirs: float | None = None) -> Row:
    cells = {"Request": work, "stepout": f"{1000 * ours:.2f} ms"}
    if theirs is None:
        return cells
    return cells | {"implicit": f"{1000 * theirs:.2f} ms", "Times as fast": f"{theirs / ours:.1f}"}


def als_like(folder: Folder) -> AlternatingLeastSquares:
    """Its time does not depend on how it was fitted, so it takes the run's own vectors."""
    served = load_vectors(folder.served_model)
    model = AlternatingLeastSquares(factors=served.items.shape[1] - 1, regularization=10)
    model.user_factors, model.item_factors = (
        served.users[:, :-1].copy(),
        served.items[:, :-1].copy(),
    )
    return model


def main() -> None:
    if sys.argv[1] in DATA:
        quick = ["experiment=quick", "tracking.enabled=false"]
        run = stepout.run(overrides=[*DATA[sys.argv[1]], *quick, *sys.argv[2:]])
    else:
        run = stepout.load(sys.argv[1])
    folder, rng = Folder(run.path), np.random.default_rng(0)
    catalogue, links = Catalogue(folder), load_matrix(folder.links)
    owned = csr_matrix(load_interactions(folder))
    user_ids, item_ids = (side.ids.to_numpy() for side in (catalogue.users, catalogue.items))
    users = rng.choice(np.flatnonzero(owned.getnnz(axis=1)), REQUESTS)
    rows, ids = [owned[user] for user in users], user_ids[users].tolist()
    has = [item_ids[own.indices].tolist() for own in rows]
    friends = [user_ids[links[[user]].indices].tolist() for user in users]
    items = rng.integers(len(item_ids), size=REQUESTS)
    # Each user's first item is denied, or the stored list would do.
    first = catalogue.items.find([run.recommend(user, 1)["item"][0] for user in ids])
    denied = np.column_stack([first, rng.integers(len(item_ids), size=(REQUESTS, DENIED - 1))])
    # As with what is in stock, every request allows the same items.
    allowed = rng.choice(len(item_ids), min(ALLOWED, len(item_ids)), replace=False)
    deny, allow, clicked = (item_ids[part].tolist() for part in (denied, allowed, items))

    with threadpool_limits(1, "blas"):  # as implicit asks
        als = als_like(folder)
        work: dict[str, tuple[Call, ...]] = {
            "A stored list": (
                lambda k: run.recommend(ids[k]),
                lambda k: als.recommend(users[k], rows[k]),
            ),
            f"{DENIED} items denied": (
                lambda k: run.recommend(ids[k], deny=deny[k]),
                lambda k: als.recommend(users[k], rows[k], filter_items=denied[k]),
            ),
            f"{ALLOWED:,} items allowed": (
                lambda k: run.recommend(ids[k], allow=allow),
                lambda k: als.recommend(users[k], rows[k], items=allowed),
            ),
            "A list of 50": (
                lambda k: run.recommend(ids[k], n=50),
                lambda k: als.recommend(users[k], rows[k], N=50),
            ),
            "A newcomer": (
                lambda k: run.recommend_for(has[k], friends[k]),
                lambda k: als.recommend(0, rows[k], recalculate_user=True),
            ),
            "A fresh click": (
                lambda k: run.recommend_for(clicked[k], user=ids[k]),
                lambda k: als.recommend(users[k], rows[k], recalculate_user=True),
            ),
            "Similar items": (
                lambda k: run.similar(clicked[k]),
                lambda k: als.similar_items(items[k], N=11),
            ),
            "A list with reasons": (lambda k: run.explain(ids[k]),),
        }
        print(json.dumps([row(name, *medians(*calls)) for name, calls in work.items()]))


if __name__ == "__main__":
    main()
