"""Logging the experiments, and the tables and figures, to MLflow."""

import os
from pathlib import Path

from paper.work import Paper
from stepout import digests
from stepout.tracking import outbox


def run(paper: Paper) -> None:
    home = Path(os.environ.get("DVC_ROOT", "."))
    for name in paper.params["experiments"]:
        outbox.log_run(paper.settings(name), paper.folder(name), home, experiment="paper")
    if (tracking := paper.settings("front").tracking).enabled:
        version = digests.of_tree(paper.reports)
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
        outbox.send(record, sorted(paper.reports.iterdir()), home)
