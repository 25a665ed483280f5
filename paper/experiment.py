"""One experiment on Yelp, measured by our protocol and by the paper's."""

from paper.protocol import measures
from paper.stages import STAGES
from paper.work import Paper, save_csv
from stepout.engine.runner import run_steps


def run(paper: Paper, name: str) -> None:
    """Run an experiment. What it shares with a finished one, such as a plain model, is copied."""
    settings, folder = paper.settings(name), paper.folder(name)
    finished = [paper.folder(other).root for other in paper.params["experiments"] if other != name]
    run_steps(settings, folder.root, steps=STAGES["experiment"].steps, reuse=finished)
    save_csv(folder.root / "measures.csv", measures(settings, folder))
