"""The stages of `make paper`. Each is a module of this package, whose `run` does the work."""

from typing import NamedTuple

from stepout.engine.plan import CHAIN


class Stage(NamedTuple):
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    """Keys of paper/params.yaml."""
    foreach: str | None = None
    """The key of a table there. The stage runs for each of its entries, which is `${key}`."""
    steps: tuple[str, ...] = ()
    """The steps of a run that it runs."""
    always: bool = False


STAGES = {
    "inputs": Stage(writes=("runs/paper/inputs.json",), always=True),
    "experiment": Stage(
        reads=("runs/paper/inputs.json", "conf"),
        writes=("runs/paper/experiments/${key}",),
        settings=("paper.common", "paper.experiments.${key}"),
        foreach="paper.experiments",
        steps=CHAIN[: CHAIN.index("pareto") + 1],
    ),
    "graphs": Stage(
        reads=("runs/paper/inputs.json",),
        writes=("runs/paper/graphs/${key}",),
        settings=("paper.graphs.${key}", "paper.gelling_edges", "paper.sis"),
        foreach="paper.graphs",
    ),
    "spread": Stage(
        reads=("runs/paper/experiments/front",),
        writes=("runs/paper/spread.csv",),
        settings=("paper.spread",),
    ),
    "report": Stage(
        reads=(
            *(f"runs/paper/{name}" for name in ("experiments", "graphs", "spread.csv")),
            *("paper/printed.yaml", "paper/replication.md.jinja"),
        ),
        writes=("reports/paper", "docs/replication.md"),
    ),
    "track": Stage(reads=("reports/paper",), always=True),
}
