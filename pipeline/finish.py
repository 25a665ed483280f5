from pathlib import Path

from stage import stage
from stepout.atomic import copy
from stepout.steps import finish
from stepout.steps.plan import plan

with stage() as (settings, folder):
    finish.run(settings, folder, plan(settings, folder))
    copy(folder.timings, Path("reports", settings.dataset.name, folder.timings.name))
