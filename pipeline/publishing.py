"""Copy a run's small files to reports/, where git and DVC's metrics and plots find them."""

from pathlib import Path

import polars as pl

from stepout.atomic import copy, read_json, replacing, write_json
from stepout.report import front
from stepout.runs.folder import Folder
from stepout.settings.schema import Settings


def export(settings: Settings, folder: Folder, reports: Path) -> None:
    for file in (folder.front, folder.summary, folder.figure):
        copy(file, reports / settings.dataset.name / file.name)

    groups = front.means(front.with_groups(front.read(folder.front.read_bytes())))
    trained = groups.filter(pl.col("objective").is_not_null())
    at_alpha = trained.filter(pl.col("alpha").eq_missing(settings.alpha))
    shown = pl.concat([at_alpha, trained]).row(0, named=True)
    write_json(
        reports / "metrics.json",
        {name: shown[name] for name in read_json(folder.metrics(shown["point"]))},
    )

    training = read_json(folder.training(shown["point"]))
    checks = training["valid_ndcg_sampled"]
    curve = {
        "epoch": list(map(int, checks)),
        "loss": [training["loss"][int(epoch) - 1] for epoch in checks],
        "valid_ndcg_sampled": list(checks.values()),
    }
    plots = {
        "front.csv": trained.select("point", "lambda1", "hr", "ndcg", "reach", "coverage"),
        "training.csv": pl.DataFrame(curve),
    }
    for name, table in plots.items():
        with replacing(reports / "plots" / name) as scratch:
            table.write_csv(scratch)
