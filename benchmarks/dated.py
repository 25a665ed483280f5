"""NDCG on dated data, split by time, beside the baselines and implicit's ALS with time decay.

    python benchmarks/dated.py key=value ...

The settings name the data. It is cut after 70, 80, 90 and 100% of its interactions, and each cut
is split 8:1:1 by time. ALS is tuned on the validation part of each cut.
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from accuracy import GRID, als, ndcg
from stepout.atomic import read_json
from stepout.data.evidence import Weighting
from stepout.data.network import row_sizes
from stepout.engine.plan import CHAIN
from stepout.engine.runner import run_steps
from stepout.runs.evidence import load_evidence
from stepout.runs.folder import Folder
from stepout.runs.known import load_excluded_pairs, load_known
from stepout.runs.scoring import model_scores
from stepout.runs.store import load_matrix
from stepout.settings.compose import composed
from stepout.settings.points import Point
from stepout.settings.schema import checked

CUTS = (0.7, 0.8, 0.9, 1.0)
POINTS = ("popular", "recent", "knn", "joint_plain", "blend_plain")


def run(out: Path, overrides: list[str], before: str) -> Folder:
    settings = checked(composed(["experiment=accurate", *overrides]))
    run_steps(settings, out, steps=CHAIN[: CHAIN.index(before)])
    return Folder(out)


def write_cut(whole: Folder, share: float, out: Path) -> list[str]:
    """Write the cleaned data up to a time, and return the settings that name it."""
    events = pl.read_parquet(whole.events)
    end = pl.read_parquet(whole.interactions)["time"].quantile(share)
    events = events.filter(pl.col("time") <= end).select("user", "item", "time", count="amount")
    links = load_matrix(whole.followed).tocoo()
    out.mkdir(parents=True, exist_ok=True)
    events.write_parquet(out / "events.parquet")
    pl.DataFrame({"source": links.row, "target": links.col}).write_parquet(out / "links.parquet")
    return [
        "dataset=files",
        f"dataset.interactions={out}/events.parquet",
        f"dataset.links={out}/links.parquet",
    ]


def als_with_decay(folder: Folder) -> float:
    """Return ALS's test NDCG. Users without a history get the `recent` lists, as under `knn`."""
    evidence = replace(load_evidence(folder, load_known(folder)), pairs=load_matrix(folder.train))
    in_training, excluded_pairs = load_excluded_pairs(folder)
    is_new = row_sizes(evidence.pairs) == 0
    recent = model_scores(folder, Point("recent")).items[:, 0]
    fits = (
        als(evidence.weighted(Weighting(half_life)), 0, settings).with_column(is_new, recent)
        for half_life, settings in product((None, 0.2, 0.08), GRID)
    )
    best = max(fits, key=lambda fit: ndcg(fit, in_training, load_matrix(folder.valid)))
    return ndcg(best, excluded_pairs, load_matrix(folder.test))


def main(overrides: list[str]) -> None:
    rows = []
    with TemporaryDirectory() as scratch:
        whole = run(Path(scratch, "whole"), overrides, "split")
        for cut in CUTS:
            place = Path(scratch, str(cut))
            folder = run(place / "run", write_cut(whole, cut, place), "pareto")
            row = {name: read_json(folder.metrics(name))["ndcg"] for name in POINTS}
            rows.append({"cut": cut, **row, "als": als_with_decay(folder)})
    table = pl.DataFrame(rows)
    print(pl.concat([table, table.mean().with_columns(cut=np.nan)]).write_csv(float_precision=4))


if __name__ == "__main__":
    main(sys.argv[1:])
