from pathlib import Path

from stage import stage
from stepout.atomic import copy
from stepout.engine import finish
from stepout.engine.plan import plan

with stage() as (settings, folder):
    finish.run(settings, folder, plan(settings, folder))
    copy(folder.timings, Path("reports", settings.dataset.name, folder.timings.name))
