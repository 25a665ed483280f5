"""Blend the served model's candidates, by the fitted weights, on signals from all the data."""

import numpy as np

from stepout.atomic import read_json
from stepout.blending.neighbourhood import neighbourhood
from stepout.kernels.signals import SIGNALS
from stepout.machine import device, use_threads
from stepout.ranking.blended import best_of_model, blend_of, bounds_of
from stepout.runs.blends import save_blend, save_rescored
from stepout.runs.evidence import evidence_of, load_weighting
from stepout.runs.folder import Folder
from stepout.runs.interactions import load_interactions
from stepout.runs.scoring import served_model
from stepout.runs.store import load_matrix, save_arrays
from stepout.settings.schema import Settings
from stepout.steps import Step


def run(settings: Settings, folder: Folder) -> None:
    use_threads(settings.threads)
    fitted = read_json(folder.serving).get("blend")
    if fitted is None:
        # DVC wants every file that a stage declares.
        for path in (folder.served_blend, folder.served_rescored):
            save_arrays(path)
        return
    owned, model = load_interactions(folder), served_model(folder)
    links, followed = load_matrix(folder.links), load_matrix(folder.followed)
    world = neighbourhood(evidence_of(folder, owned), load_weighting(folder), links, followed)
    blend = blend_of(model, world, np.array([fitted[name] for name in SIGNALS], np.float32).T)
    best = best_of_model(model, owned, device(settings.device))
    candidates = blend.rescore_known(np.arange(owned.shape[0]), best)
    save_blend(folder.served_blend, blend)
    save_rescored(folder.served_rescored, bounds_of(best), lists=candidates)


STEP = Step(
    run,
    settings=("device",),
    reads=lambda f: [
        *(f.serving, f.served_model, f.candidates, f.events, f.weighting),
        *(f.links, f.followed, f.dislikes, *f.parts),
    ],
    writes=lambda f: [f.served_blend, f.served_rescored],
)
