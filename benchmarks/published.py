"""Recall@20 and NDCG@20 of the served lists on a benchmark's own test file.

    python benchmarks/published.py TRAIN LINKS TEST OUT key=value ...

The run is given the training file and the links alone, as published models are. ranx scores it.
"""

import sys

import polars as pl
from ranx import Qrels, Run, evaluate

import stepout


def main(train: str, links: str, test: str, out: str, *overrides: str) -> None:
    run = stepout.run(train, links, out=out, overrides=["experiment=accurate", *overrides])
    truth: dict[str, dict[str, int]] = {}
    for user, item, *_ in pl.read_csv(test, infer_schema=False).iter_rows():
        truth.setdefault(user, {})[item] = 1
    lists: dict[str, dict[str, float]] = {}
    for user, item, rank in run.recommend(n=20).select("user", "item", "rank").iter_rows():
        lists.setdefault(user, {})[item] = 1 / rank
    # A test user whom the run does not know has no list, and counts as a miss.
    print(evaluate(Qrels(truth), Run(lists), ["recall@20", "ndcg@20"], make_comparable=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
