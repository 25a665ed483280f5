from stage import CHECKOUT, stage
from stepout.api.results import load
from stepout.report.closing import closing
from stepout.steps import track

with stage() as (settings, folder):
    track.run(settings, folder, CHECKOUT)
    run = load(folder.root)
    print(f"\n{closing(run.front, run.summary)}")
    print(f"\nThe front is in reports/{settings.dataset.name}, and the lists are in {folder.root}.")
