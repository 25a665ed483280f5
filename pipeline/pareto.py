from pathlib import Path

from stage import stage
from stepout.steps.execution import execute
from stepout.steps.export import export

with stage() as (settings, folder):
    execute("pareto", settings, folder)
    export(settings, folder, Path("reports"))
