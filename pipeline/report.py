from pathlib import Path

from stage import stage
from stepout.atomic import copy
from stepout.engine.execution import execute

with stage() as (settings, folder):
    execute("report", settings, folder)
    copy(folder.report, Path("reports", settings.dataset.name, folder.report.name))
