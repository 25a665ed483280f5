from pathlib import Path

from publishing import export
from stage import stage
from stepout.engine.execution import execute

with stage() as (settings, folder):
    execute("pareto", settings, folder)
    export(settings, folder, Path("reports"))
