"""One experiment on Yelp, measured by our protocol and by the paper's."""

from paper.protocol import measures
from paper.stages import STAGES
from paper.work import Paper, save_csv
from stepout.engine.runner import run_steps


def run(paper: Paper, name: str) -> None:

    settings, folder = paper.settings(name), paper.folder(name)
    run_steps(settings, folder.root, steps=STAGES["experiment"].steps)
    save_csv(folder.root / "measures.csv", measures(settings, folder))
