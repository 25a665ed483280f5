"""Train the chosen point again, on all the data, so that nothing held out is wasted."""

from dataclasses import replace

from stepout.atomic import read_json
from stepout.data.network import Network, adjacency
from stepout.graph.spectrum import leading_eigenpair
from stepout.progress import say
from stepout.runs.evidence import evidence_of, load_weighting
from stepout.runs.features import features
from stepout.runs.folder import Folder
from stepout.runs.inherited import steadied_vectors
from stepout.runs.interactions import load_interactions
from stepout.runs.store import load_matrix, save_vectors
from stepout.settings.points import Point
from stepout.settings.schema import Settings
from stepout.steps import Step, TrainingReport


def run(settings: Settings, folder: Folder) -> TrainingReport:
    from stepout.training.jobs import job
    from stepout.training.loop import refit

    choice = read_json(folder.choice)
    point = Point(**choice["point"])
    everything, links = load_interactions(folder), load_matrix(folder.links)
    network = Network(everything, links, **features(settings.features, folder, everything))
    z = leading_eigenpair(adjacency(links, everything)).vector
    recency = evidence_of(folder, everything).recency_for_each_user(
        load_weighting(folder).half_life
    )
    work = replace(job(settings, point, network, z, recency), name=f"{point.name}, on all the data")
    fresh = refit(work, choice["epochs"], choice["picked"])
    save_vectors(folder.served_model, steadied_vectors(folder, fresh))
    say(f"Refitted {point.name} on all the data.")
    return TrainingReport(choice["epochs"])


STEP = Step(
    run,
    settings=("model", "rerank.model", "objective", "train", "features", "device"),
    reads=lambda f: [
        *(f.choice, f.code("model"), f.code("rerank.model"), f.feature_inputs, f.words),
        *(f.events, f.weighting, f.inherited_arrays),
        *(*f.ids, f.texts, f.links, f.dislikes, *f.parts),
    ],
    writes=lambda f: [f.served_model],
    needs_training=True,
)
