"""The files behind `dvc metrics show` and `dvc plots show`."""

import polars as pl

from publishing import FRONT_PLOT, METRICS, TRAINING_PLOT
from stepout.atomic import read_json, replacing, write_json
from stepout.report import front
from stepout.runs.folder import Folder
from stepout.settings.schema import Settings


def write_metrics(settings: Settings, folder: Folder) -> None:
    groups = front.means(front.with_groups(front.read(folder.front.read_bytes())))
    trained = groups.filter(pl.col("objective").is_not_null())
    at_alpha = trained.filter(pl.col("alpha").eq_missing(settings.alpha))
    shown = pl.concat([at_alpha, trained]).row(0, named=True)
    write_json(
        METRICS,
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
        FRONT_PLOT: trained.select("point", "lambda1", "hr", "ndcg", "reach", "coverage"),
        TRAINING_PLOT: pl.DataFrame(curve),
    }
    for path, table in plots.items():
        with replacing(path) as scratch:
            table.write_csv(scratch)
