"""stepout beside its peers, in one process, with the same threads.

    python benchmarks/peers.py key=value ...

It prints, as JSON, rows of the work, the peer, stepout's seconds and the peer's.
"""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median
from time import perf_counter

import numpy as np
import torch
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import stepout
from accuracy import als, ndcg, tuned_als
from plain_job import FOLDER, job_of
from stepout.data.network import entry_rows, indicator
from stepout.machine import cores
from stepout.metrics.accuracy import users_with_items
from stepout.models.primitives import Backend
from stepout.runs.known import load_excluded_pairs
from stepout.runs.store import load_matrix, load_vectors
from stepout.training.loop import default_popularity_weight, epochs
from stepout.training.popularity import with_popularity

Result = tuple[str, str, float | None, float]

# With more interactions than this, each side is timed once, and on fewer users.
MANY = 1_000_000
MOST_USERS, MOST_EPOCHS = 20_000, 10


def timed(work: Callable[[], object]) -> float:
    started = perf_counter()
    work()
    return perf_counter() - started


def epoch(model: str, rounds: int) -> Result:
    """Time an epoch on each backend, and return the medians.

    The sides take turns, and a first epoch, which builds the model, does not count.
    """
    job, seconds_taken = job_of(model), {True: [], False: []}
    for compiled in [True, False] * rounds:
        side = replace(job, backend=Backend(torch.device("cpu"), compiled))
        count = 2 if model in ("joint", "pinsage") else 6
        ends = [perf_counter() for _ in epochs(side, count)]
        seconds_taken[compiled] += [end - start for start, end in pairwise(ends)]
    return (
        f"An epoch of `{model}`",
        "plain torch",
        median(seconds_taken[True]),
        median(seconds_taken[False]),
    )


def top_ten(rounds: int) -> Result:
    """Time top-10 lists. Both sides get the same vectors, and leave out the same items."""
    run, vectors = stepout.load(FOLDER.root), load_vectors(FOLDER.model("diffnet_plain"))
    excluded_pairs = csr_matrix(load_matrix(FOLDER.served_exclusions))
    users = np.arange(min(excluded_pairs.shape[0], MOST_USERS))
    everyone = len(users) == excluded_pairs.shape[0]
    ids = None if everyone else run.recommend(n=1)["user"][: len(users)]
    with threadpool_limits(1, "blas"):
        peer = AlternatingLeastSquares(factors=vectors.users.shape[1], num_threads=cores(None))
    peer.user_factors, peer.item_factors, rows = vectors.users, vectors.items, excluded_pairs[users]

    def theirs(blas: int) -> float:
        with threadpool_limits(blas, "blas"):
            return timed(lambda: peer.recommend(users, rows, N=10))

    run.recommend(run.recommend(n=1)["user"][0], point="diffnet_plain")
    seconds_taken = [
        (
            timed(lambda: run.recommend(ids, point="diffnet_plain")),
            min(map(theirs, (1, cores(None)))),
        )
        for _ in range(rounds)
    ]
    work = f"Top 10 of {'all' if everyone else f'{len(users):,}'} users, D = 64"
    return work, "implicit", *map(median, zip(*seconds_taken, strict=True))


def race(seeds: int) -> Result:
    """Time the joint model from the data in memory until it is as good as ALS's best seed.

    The time to measure NDCG counts for neither side.
    """
    job = job_of("joint")
    pairs, valid = job.network.interactions, load_matrix(FOLDER.valid)
    kept = np.isin(entry_rows(valid), users_with_items(valid)[:: -(-valid.shape[0] // MOST_USERS)])
    valid = indicator(entry_rows(valid)[kept], valid.indices[kept], valid.shape)
    known = load_excluded_pairs(FOLDER)[0]
    tuned, fits, goal = tuned_als(pairs, known, valid), [], 0.0
    for seed in range(seeds):
        started = perf_counter()
        vectors = als(pairs, seed, tuned)
        fits.append(perf_counter() - started)
        goal = max(goal, ndcg(vectors, known, valid))

    def seconds_to_goal(seed: int) -> float:
        seconds, started = 0.0, perf_counter()
        for _, vectors in epochs(replace(job, seed=seed), MOST_EPOCHS):
            served = with_popularity(vectors, pairs, default_popularity_weight("joint"))
            seconds += perf_counter() - started
            if ndcg(served, known, valid) >= goal:
                return seconds
            started = perf_counter()
        return np.inf

    ours = median(map(seconds_to_goal, range(seeds)))
    work = f"`joint` to ALS's validation NDCG, {goal:.4f}"
    return work, f"ALS, D = {tuned['factors']}", ours if ours < np.inf else None, median(fits)


def results() -> Iterator[Result]:
    short = ["experiment=accurate", "blend=false", "model=diffnet", "model.dim=64"]
    short.append("train.max_epochs=10")
    quiet = ["features.epochs=1", "tracking.enabled=false"]
    run = stepout.run(out=FOLDER.root, overrides=[*sys.argv[1:], *short, *quiet])
    rounds = 1 if run.summary["interactions"] > MANY else 3
    if rounds > 1:  # On the largest data, one epoch in plain torch takes minutes.
        for model in ("diffnet", "joint", "svdpp", "pinsage"):
            yield epoch(model, rounds)
    yield top_ten(rounds)
    yield race(rounds)


if __name__ == "__main__":
    print(json.dumps(list(results())))
