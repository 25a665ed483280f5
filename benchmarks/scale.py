"""How each step grows with the data, and a dump of the real one's size."""

import csv
import json
import shutil
from collections import defaultdict
from collections.abc import Iterator

from datasets import DUMP, ON_THE_CPU, times_yelp
from measuring import Bench, Row, duration

_SETTINGS = [
    ON_THE_CPU,
    "alpha=null",
    "sweep=[]",
    "rerank.points=2",
    "rerank.model.temperature=0.26",
    "features.epochs=1",
]
_STEPS = {
    "download": "Generating",
    "clean": "`clean`",
    "split": "`split`",
    "eigenvector": "`eigenvector`",
    "word2vec": "`word2vec`",
    "baselines": "`baselines`",
    "train@diffnet_plain": "`train` of DiffNet",
    "train@joint_plain": "`train` of `joint`",
    "blend@blend_plain": "`blend`",
    "rerank@blend_plain": "`rerank`",
    "expand@diffnet_plain": "`expand`",
}


def tenfold(bench: Bench) -> Iterator[Row]:
    """Each step has a process of its own, as under DVC.

    On the small data it runs twice, so that loading libraries and compiled code flatters no ratio.
    """
    folders = {factor: bench.folder() for factor in (1, 10)}
    for step, work in _STEPS.items():
        settings = [*_SETTINGS, f"train.max_epochs={10 if 'diffnet' in step else 4}"]
        small, large = (
            bench.script(folders[factor], "step", step, times, *times_yelp(factor), *settings)
            for factor, times in ((1, 2), (10, 1))
        )
        few, many = small.found(), large.found()
        memory = {
            "Memory at 10 ×": f"{large.gib:.2f} GiB",
            "It grows": f"{large.gib / small.gib:.1f}",
            "Above the imports": f"{(large.gib - many['idle']) / (small.gib - few['idle']):.1f}",
        }
        for part, seconds in few["seconds"].items():
            if seconds:
                yield {
                    "Step": f"{work}: {part}" if part else work,
                    "1 ×": duration(seconds),
                    "10 ×": duration(many["seconds"][part]),
                    "Time grows": f"{many['seconds'][part] / seconds:.1f}",
                } | ({} if part else memory)
    for folder in folders.values():
        shutil.rmtree(folder)


def dump(bench: Bench) -> Iterator[Row]:
    made, folder = bench.folder(), bench.folder()
    cost = bench.script(made, "step", "download", 1, *DUMP)
    raw = made / "run/raw"
    sizes = (f"{file.stat().st_size / 2**30:.1f} GiB" for file in sorted(raw.glob("*[wr].json")))
    yield {"Work": f"Generating {' of reviews and '.join(sizes)} of users", "Cost": str(cost)}
    settings = ["dataset=yelp_open", f"dataset.path={raw}", "dataset.k_core=4", "experiment=quick"]
    settings += ["model=diffnet", "dataset.name=synthetic_dump", ON_THE_CPU]
    cost = bench.measure(folder, "stepout", "run", "--out", "run", *settings)
    summary = json.loads((folder / "run/summary.json").read_bytes())
    kept = ", ".join(
        f"{summary[key]:,} {key}" for key in ("users", "items", "interactions", "links")
    )
    yield {"Work": f"The whole run, on {kept}", "Cost": str(cost)}
    seconds: dict[str, float] = defaultdict(float)
    with (folder / "run/timings.csv").open(encoding="utf-8") as timings:
        for row in csv.DictReader(timings):
            seconds[row["step"]] += float(row["seconds"])
    for step, total in seconds.items():
        if total >= 10:
            yield {"Work": f"Of that, `{step}`", "Cost": duration(total)}
    for row in bench.script(folder, "serving", "run").found():
        peer = f", and implicit {row['implicit']}" if "implicit" in row else ""
        yield {"Work": row["Request"], "Cost": row["stepout"] + peer}
    for name in ("pareto.png", "front.csv"):
        shutil.copy(folder / "run" / name, bench.root.parent / f"dump-{name}")
