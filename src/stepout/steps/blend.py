"""Fit the blend of one plain model on validation, and score everyone's candidates with it."""

from dataclasses import asdict, replace

import numpy as np

from stepout.atomic import write_json
from stepout.blending.blend import MODEL_ALONE
from stepout.blending.fitting import UNFITTED
from stepout.blending.neighbourhood import neighbourhood
from stepout.kernels.signals import SIGNALS
from stepout.kernels.walks import Rows
from stepout.machine import device, use_threads
from stepout.metrics.accuracy import list_accuracy
from stepout.models.vectors import Vectors
from stepout.progress import say
from stepout.ranking.blended import as_scores, best_of_model, blend_of, bounds_of
from stepout.ranking.scores import ranked
from stepout.runs.blends import save_rescored
from stepout.runs.evidence import load_evidence, load_weighting
from stepout.runs.folder import Folder
from stepout.runs.known import load_excluded_pairs, load_known, rows_among_all
from stepout.runs.scoring import known_model, model_scores, scores_file
from stepout.runs.store import load_matrix
from stepout.settings.points import Point, points_to_blend
from stepout.settings.schema import Settings
from stepout.steps import PerPoint, Step
from stepout.training.blend import BlendValidation

_ROUNDING = 1e-3


def run(settings: Settings, folder: Folder, point: Point) -> None:
    use_threads(settings.threads)
    known, n = load_known(folder).with_every_user(), settings.evaluation.n
    model = known_model(model_scores(folder, point.source), known)
    evidence, valid = load_evidence(folder, known), known.pairs(load_matrix(folder.valid))
    links, followed = load_matrix(folder.links), load_matrix(folder.followed)
    world = neighbourhood(evidence, load_weighting(folder), links, followed)
    best = best_of_model(model, evidence.pairs, device(settings.device))
    blend, bounds = blend_of(model, world, MODEL_ALONE), bounds_of(best)
    validation = BlendValidation(blend, best, valid, n)
    in_training = known.pairs(load_excluded_pairs(folder)[0])

    def ndcg(candidates: Rows) -> float:
        lists = ranked(as_scores(model, candidates, bounds), in_training, n, validation.users)
        return float(list_accuracy(lists, valid, n).ndcg.mean())

    fitted = validation.fit() if valid.nnz else UNFITTED
    on_valid = validation.cross_fitted(fitted)
    if fitted.freedom and (after := ndcg(on_valid)) > (before := ndcg(best)):
        say(f"Blended {point.source.name}: validation NDCG {before:.4f} → {after:.4f}.")
    else:
        fitted, on_valid = UNFITTED, validation.cross_fitted(UNFITTED)
        reason = "No blend beats it on validation" if valid.nnz else "There is no validation part"
        say(f"Left the order of {point.source.name} as it is. {reason}.")

    everyone = np.arange(len(bounds))
    candidates = replace(blend, weights=fitted.weights).rescore_known(everyone, best)
    if isinstance(model, Vectors):
        # An item that only the test part names scores as the average one does.
        bounds = np.maximum(bounds, model.users @ model.items.mean(axis=0) + _ROUNDING)
    parts = {"lists": candidates, "valid": on_valid}
    save_rescored(
        folder.rescored(point.name),
        bounds,
        **{name: rows_among_all(rows, known) for name, rows in parts.items()},
    )
    write_json(
        folder.training(point.name),
        {
            "source": asdict(point.source),
            "picked": fitted.freedom._asdict() if fitted.freedom else {},
            "weights": dict(zip(SIGNALS, fitted.weights.T.tolist(), strict=True)),
        },
    )


STEP = Step(
    run,
    settings=("evaluation.n", "device"),
    reads=lambda f: [
        *(f.links, f.followed, f.known, f.evidence, f.weighting),
        *f.evaluation_exclusions,
    ],
    per_point=PerPoint(
        points_to_blend,
        reads=lambda f, point: [scores_file(f, point.source)],
        writes=lambda f, point: [f.rescored(point), f.training(point)],
    ),
)
