from stage import CHECKOUT, stage
from stepout.api.results import load
from stepout.progress import show
from stepout.report.closing import closing
from stepout.tracking import outbox

with stage() as (settings, folder):
    outbox.log_run(settings, folder, CHECKOUT)
    run = load(folder.root)
    show(f"\n{closing(run.front, run.summary)}")
    show(f"\nThe front is in reports/{settings.dataset.name}, and the lists are in {folder.root}.")
