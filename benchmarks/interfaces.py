"""Each feature as users call it: through DVC, the command and Python."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from datasets import DATA, ON_THE_CPU, SHORT
from measuring import Bench, Cost, Row, duration

_TABLES = ["--interactions", "train.csv", "--links", "links.csv", "--test", "test.csv"]
_FRAMES = "'train.csv', 'links.csv', test='test.csv'"


def peers(bench: Bench) -> Iterator[Row]:
    for name, data in DATA.items():
        for work, peer, ours, theirs in bench.script(bench.folder(), "peers", *data).found():
            yield {
                "Data": name,
                "Work": work,
                "stepout": duration(ours) if ours else "not reached",
                "Peer": peer,
                "Its time": duration(theirs),
                "Times as fast": f"{theirs / ours:.1f}" if ours else "–",
            }


def cores(bench: Bench) -> Iterator[Row]:
    for name, data in DATA.items():
        for row in bench.script(bench.folder(), "serial", *data).found():
            yield {"Data": name} | row


def reading(bench: Bench) -> Iterator[Row]:
    for name, (ours, theirs) in bench.script(bench.folder(), "reading").found().items():
        times = {"stepout": duration(ours), "`pl.read_csv`": duration(theirs)}
        yield {"File": name, **times, "Times as long": f"{ours / theirs:.1f}"}


def requests(bench: Bench) -> Iterator[Row]:
    """A request takes as long however well the model was trained, so training is cut short."""
    settings = ["model.temperature=0.26", "train.max_epochs=4", "rerank.points=2"]
    yield from bench.script(bench.folder(), "serving", "Yelp", *settings).found()


def defaults(bench: Bench) -> Iterator[Row]:
    """Time the whole default run."""
    uncompiled = ["env", f"NUMBA_CACHE_DIR={bench.folder()}"]
    first = bench.measure(bench.folder(), *uncompiled, "stepout", "run", "--out", "run", ON_THE_CPU)
    yield {"Data": "demo", "Work": "The first run, which compiles", "DVC": "–", "CLI": str(first)}
    for name in ("demo", "Yelp"):
        yield from _runs(bench, bench.folder(), name, DATA[name], with_dask=name == "demo")


def features(bench: Bench) -> Iterator[Row]:
    for name, data in DATA.items():
        folder = bench.folder()
        yield from _runs(bench, folder, name, [*data, *SHORT], with_dask=False)
        user = bench.script(folder, "export", "run").found()
        given = "rerank.points=2"
        calls = {
            "One user's list": (
                ["recommend", "run", "--user", user],
                f"load('run').recommend({user!r})",
            ),
            "All lists of a point": (
                ["recommend", "run", "--point", "diffnet_plain"],
                "load('run').recommend(point='diffnet_plain')",
            ),
            "`audit`": (
                ["audit", *_TABLES, "--lists", "lists.csv", "-n", "10"],
                f"audit({_FRAMES}, lists='lists.csv', n=10)",
            ),
            "`rerank`": (
                ["rerank", *_TABLES, "--candidates", "lists.csv", "--out", "a", given],
                f"rerank({_FRAMES}, candidates='lists.csv', out='b', overrides={given!r})",
            ),
            "`graph --add 1000`": (["graph", "links.csv", "--add", "1000"], None),
        }
        for work, (words, code) in calls.items():
            row = {"Data": name, "Work": work, "CLI": str(bench.measure(folder, "stepout", *words))}
            yield row | ({"Python": str(bench.python(folder, f"stepout.{code}"))} if code else {})
        shutil.rmtree(folder)


def _runs(
    bench: Bench, folder: Path, name: str, settings: list[str], with_dask: bool
) -> Iterator[Row]:
    """The command's run stays in `folder`."""
    clone, other = bench.clone(), bench.folder()
    bench.measure(clone, "sh", "pipeline/run.sh", "params_file", *settings)

    def command(where: Path, *more: str) -> Cost:
        return bench.measure(where, "stepout", "run", "--out", "run", *settings, *more)

    for work in ("A run", "The same again"):
        yield {
            "Data": name,
            "Work": work,
            "DVC": str(bench.measure(clone, "dvc", "repro")),
            "CLI": str(command(folder)),
            "Python": str(bench.python(other, f"stepout.run(out='run', overrides={settings})")),
        }
    if with_dask:
        spread = bench.folder()
        cost = command(spread, "runner=dask")
        fronts = {(where / "run/front.csv").read_bytes() for where in (folder, other, spread)}
        verdict = "the same front" if len(fronts) == 1 else "ANOTHER FRONT"
        yield {"Data": name, "Work": f"`runner=dask`: {verdict}", "CLI": str(cost)}
    for used in (clone, other):
        shutil.rmtree(used)
