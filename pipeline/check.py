from params_file import require_current
from stage import stage
from stepout.errors import plain_failures
from stepout.steps import check

with plain_failures():
    require_current()
with stage() as (settings, folder):
    check.run(settings, folder)
