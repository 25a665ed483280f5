"""How steady, how quick and how accurate `--like` is, on dated data.

    python benchmarks/refresh.py key=value ...

The settings name the data. The first table leaves out one user at a time, makes a default run, and
refreshes it with that user. The second refreshes a run ten times, each with some more of the data
in the order of time. It then measures the served lists on the last tenth, which no run has seen,
beside those of a fresh run on the same data.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl

import stepout
from measuring import duration, markdown
from stepout.engine.plan import CHAIN
from stepout.engine.runner import run_steps
from stepout.runs.folder import Folder
from stepout.runs.store import load_matrix
from stepout.settings.compose import composed
from stepout.settings.schema import checked

UNTRACKED = "tracking.enabled=false"
# The users who are left out have these quantiles of activity.
ACTIVITIES = (0.25, 0.5, 0.9)
SHARES_ADDED = (0.005, 0.02)
REFRESHES, SEEDS, END = 10, (0, 1, 2), 0.9


def cleaned(overrides: list[str], out: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the events in the order of time, and the links."""
    run_steps(checked(composed(overrides)), out, steps=CHAIN[: CHAIN.index("split")])
    events = pl.read_parquet(Folder(out).events).select("user", "item", "time")
    links = load_matrix(Folder(out).followed).tocoo()
    return events.sort("time", "user", "item"), pl.DataFrame({"from": links.row, "to": links.col})


def timed_run(events: pl.DataFrame, links: pl.DataFrame, folder: Path, *options: str) -> float:
    events.write_parquet(folder / "events.parquet")
    links.write_parquet(folder / "links.parquet")
    tables = ["--interactions", "events.parquet", "--links", "links.parquet"]
    command = [sys.executable, "-m", "stepout", "run", *tables, *options, UNTRACKED]
    started = perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return perf_counter() - started


def one_new_user(
    events: pl.DataFrame, links: pl.DataFrame, activity: float, folder: Path
) -> dict[str, str]:
    counts = events.group_by("user").len().sort("len", "user")
    user, count = counts.row(int(activity * len(counts)))
    others = links.filter(pl.col("from") != user, pl.col("to") != user)
    first = timed_run(events.filter(pl.col("user") != user), others, folder, "--out", f"{user}")
    refresh = timed_run(events, links, folder, "--like", f"{user}", "--out", f"{user}-next")
    summary = stepout.load(folder / f"{user}-next").summary
    return {
        "The new user's events": str(count),
        "List entries kept": f"{summary['changes']['lists']['share_kept']:.1%}",
        "First run": duration(first),
        "Refresh": duration(refresh),
        "Ratio": f"{refresh / first:.2f}",
    }


def many_refreshes(
    events: pl.DataFrame, links: pl.DataFrame, added: float, folder: Path
) -> dict[str, str]:
    def until(share: float) -> pl.DataFrame:
        return events[: round(share * len(events))]

    def ndcg(run: stepout.Run) -> float:
        future = events[len(until(END)) :]
        return float(stepout.audit(until(END), lists=run.recommend(), test=future)["ndcg"][0])

    kept, refreshed, fresh = [], [], []
    for seed in SEEDS:
        settings = ["experiment=quick", f"seed={seed}", UNTRACKED]
        start = until(END - REFRESHES * added)
        run = stepout.run(start, links, out=folder / f"{added}-{seed}", overrides=settings)
        for left in range(REFRESHES)[::-1]:
            run = stepout.run(until(END - left * added), links, like=run, out=run.path)
            kept.append(run.summary["changes"]["lists"]["share_kept"])
        refreshed.append(ndcg(run))
        out = folder / f"fresh-{seed}"
        fresh.append(ndcg(stepout.run(until(END), links, out=out, overrides=settings)))
    return {
        "Data added each time": f"{added:.1%}",
        "List entries kept": f"{np.mean(kept):.0%}",
        "NDCG after ten, by seed": ", ".join(f"{value:.4f}" for value in refreshed),
        "Of a fresh run": ", ".join(f"{value:.4f}" for value in fresh),
        "Change of the mean": f"{np.mean(refreshed) / np.mean(fresh) - 1:+.1%}",
    }


def main(overrides: list[str]) -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        data = cleaned(overrides, folder / "whole")
        print(markdown([one_new_user(*data, activity, folder) for activity in ACTIVITIES]))
        print(markdown([many_refreshes(*data, added, folder) for added in SHARES_ADDED]))


if __name__ == "__main__":
    main(sys.argv[1:])
