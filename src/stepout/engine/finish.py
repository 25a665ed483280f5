"""Write timings.csv, and the manifest that makes a folder a finished run."""

import csv
from typing import TYPE_CHECKING

from stepout import digests
from stepout.atomic import read_json, replacing
from stepout.runs.folder import Folder
from stepout.runs.manifest import write_manifest
from stepout.settings.schema import Settings

if TYPE_CHECKING:
    from stepout.engine.plan import Task


def run(settings: Settings, folder: Folder, tasks: list["Task"]) -> None:
    with (
        replacing(folder.timings) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as out,
    ):
        writer = csv.DictWriter(out, ["step", "point", "seconds", "epochs"], lineterminator="\n")
        writer.writeheader()
        for task in tasks:
            for row in read_json(task.timing):
                writer.writerow(row | {"seconds": round(row["seconds"], 3)})
    results = (path for task in tasks for path in task.results if path.is_file())
    files = {path.relative_to(folder.root).as_posix(): digests.of_file(path) for path in results}
    write_manifest(folder, settings.values(), files)
