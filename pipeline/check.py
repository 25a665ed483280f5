from params_file import require_current
from stage import stage
from stepout.engine import check
from stepout.errors import plain_failures

with plain_failures():
    require_current()
with stage() as (settings, folder):
    check.run(settings, folder)
