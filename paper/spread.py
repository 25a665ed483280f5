"""Simulating SIS on the expanded graphs of the front."""

import numpy as np
import polars as pl
from joblib import Parallel, delayed

from paper.work import Paper, save_csv
from stepout.graph.sis import simulate
from stepout.machine import cores
from stepout.progress import each
from stepout.ranking.lists import Lists
from stepout.report import front
from stepout.runs.catalogue import Catalogue, scan
from stepout.runs.folder import Folder
from stepout.runs.store import load_base_graph

_INITIAL_SHARE = 0.05


def run(paper: Paper) -> None:
    """Simulate SIS on each expanded graph of the front, at the τ of `reach`."""
    folder = paper.folder("front")
    rows = front.read(folder.front.read_bytes()).select("point", "lambda1", "reach")
    jobs = (
        delayed(_settled_share)(folder, point, **paper.params["spread"]) for point in rows["point"]
    )
    results = Parallel(cores(None), return_as="generator")(jobs)
    shares = list(each(results, "SIS on the front", "point", len(rows)))
    found = pl.DataFrame(shares, ["simulated", "simulated_deviation"], orient="row")
    save_csv(paper.work / "spread.csv", rows.hstack(found))


def _settled_share(folder: Folder, point: str, until: float, repeats: int) -> tuple[float, float]:
    """Return the mean and the standard deviation over the repeats of the late share of holders."""
    base, catalogue = load_base_graph(folder), Catalogue(folder)
    numbered = catalogue.items.encode(
        catalogue.users.encode(scan(folder.lists(point)), "user"), "item"
    )
    graph = base.expanded(Lists.of(numbered.collect()).matrix(catalogue.shape))
    times = np.linspace(until / 2, until, 50)
    shares = simulate(graph, base.tau, _INITIAL_SHARE, times, repeats, catalogue.shape[0]).mean(
        axis=1
    )
    return float(shares.mean()), float(shares.std())
