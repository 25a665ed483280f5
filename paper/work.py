"""The work behind `make paper`. Each method is one of its stages."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml
from joblib import Parallel, delayed

from stepout import digests
from stepout.atomic import read_json, replacing, write_json
from stepout.machine import cores
from stepout.progress import each
from stepout.runs.folder import Folder
from stepout.settings.compose import composed
from stepout.settings.schema import Settings, checked

_INITIAL_SHARE = 0.05


def save_csv(path: Path, table: pl.DataFrame) -> None:
    with replacing(path) as scratch:
        table.with_columns(pl.col(pl.Float64).round_sig_figs(7)).write_csv(scratch)


class Paper:
    def __init__(self, checkout: Path) -> None:
        self.checkout, self.work = checkout, checkout / "runs/paper"
        self.reports = checkout / "reports/paper"
        self.params: dict[str, Any] = yaml.safe_load((checkout / "paper/params.yaml").read_bytes())[
            "paper"
        ]

    def folder(self, experiment: str) -> Folder:
        return Folder(self.work / "experiments" / experiment)

    @property
    def given(self) -> dict[str, str]:
        """Return the paths of the user's local files, by name."""
        return {name: entry["path"] for name, entry in read_json(self.work / "inputs.json").items()}

    def inputs(self, yelp: str | None, hepth: str | None, vectors: str | None) -> None:
        """Fingerprint the local copies. What is not given is downloaded, but for the vectors."""
        files = {}
        if yelp:
            names = composed(["dataset=yelp"])["dataset"]["files"]
            files = {name: Path(yelp, name) for name in names} | {"Yelp": Path(yelp, "yelp.links")}
        if hepth:
            files["CA-HepTh"] = (
                Path(hepth, "ca-HepTh.txt.gz") if Path(hepth).is_dir() else Path(hepth)
            )
        if vectors:
            files |= {
                f"features.{side}s": Path(vectors, f"{side}_vector.npy")
                for side in ("user", "item")
            }
        write_json(
            self.work / "inputs.json",
            {
                name: {"path": str(path), "digest": digests.of_file(path)}
                for name, path in files.items()
            },
        )

    def settings(self, experiment: str) -> Settings:
        local = [f"{key}={path}" for key, path in self.given.items() if key.startswith("features.")]
        if "Yelp" in self.given:
            local.append(f"dataset.path={Path(self.given['Yelp']).parent}")
        return checked(
            composed([*self.params["experiments"][experiment], *self.params["common"], *local])
        )

    def experiment(self, name: str) -> None:
        """Run one experiment of paper/params.yaml, and measure it by both protocols."""
        from paper.protocol import measures
        from stepout.engine.runner import run_steps

        settings, folder = self.settings(name), self.folder(name)
        run_steps(settings, folder.root, without=("refit", "serve", "report"))
        save_csv(folder.root / "measures.csv", measures(settings, folder))

    def graphs(self, name: str) -> None:
        """Run the graph study on one data set."""
        from stepout.data.download import fetch
        from stepout.graph.gelling import gelling
        from stepout.graph.twins import twins
        from stepout.study import graphs

        source, count = self.params["graphs"][name], self.params["gelling_edges"]
        path = (
            Path(self.given[name]) if name in self.given else fetch(source["url"], source["sha256"])
        )
        component = graphs.read_component(path, checked(composed()).dataset)
        real = component.graph
        # The paper sizes its twins by an edge count that includes the self-loops.
        family = {graphs.REAL: real} | twins(real.shape[0], real.nnz // 2 + component.self_loops)
        methods = {"as published": 1, "z recomputed": graphs.RECOMPUTATIONS}
        tables = {
            "sizes": graphs.sizes(family).with_columns(
                self_loops=component.self_loops, share_of_nodes=component.share_of_nodes
            ),
            "degrees": graphs.degrees(real),
            "growth": pl.concat(
                graphs.growth(kind, method, graph, gelling(graph, count, batches))
                for kind, graph in family.items()
                for method, batches in methods.items()
            ),
            "epidemics": graphs.epidemics(
                family, source["tau"], **self.params["sis"], threads=None
            ),
        }
        for kind, table in tables.items():
            save_csv(self.work / "graphs" / name / f"{kind}.csv", table)

    def spread(self) -> None:
        """Simulate SIS on each expanded graph of the front, at the τ of `reach`."""
        from stepout.report import front

        folder = self.folder("front")
        rows = front.read(folder.front.read_bytes()).select("point", "lambda1", "reach")
        jobs = (
            delayed(_settled_share)(folder, point, **self.params["spread"])
            for point in rows["point"]
        )
        results = Parallel(cores(None), return_as="generator")(jobs)
        shares = list(each(results, "SIS on the front", "point", len(rows)))
        found = pl.DataFrame(shares, ["simulated", "simulated_deviation"], orient="row")
        save_csv(self.work / "spread.csv", rows.hstack(found))

    def track(self, home: Path) -> None:
        """Log the experiments, the tables and the figures to MLflow."""
        from stepout.tracking import outbox

        for name in self.params["experiments"]:
            outbox.log_run(self.settings(name), self.folder(name), home, experiment="paper")
        if (tracking := self.settings("front").tracking).enabled:
            version = digests.of_tree(self.reports)
            tags = {"sweep": version, "fingerprint": version}
            run = {
                "name": "tables and figures",
                "params": {},
                "tags": tags,
                "metrics": {},
                "curves": {},
            }
            record = {
                "experiment": tracking.experiment or "paper-report",
                "id": version,
                "runs": [run],
                "chart": False,
            }
            outbox.send(record, sorted(self.reports.iterdir()), home)


def _settled_share(folder: Folder, point: str, until: float, repeats: int) -> tuple[float, float]:
    """Return the share of users with the news in the second half of a simulation.

    The two numbers are its mean and its standard deviation over the repeats.
    """
    from stepout.graph.sis import simulate
    from stepout.ranking.lists import Lists
    from stepout.runs.catalogue import Catalogue, scan
    from stepout.runs.store import load_base_graph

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
