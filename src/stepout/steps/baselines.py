"""Tune `knn` and `recent` on validation, and with them how much each interaction counts."""

from dataclasses import replace

import numpy as np

from stepout.atomic import read_json, write_json
from stepout.blending.similarity import nearest_items
from stepout.data.evidence import Weighting
from stepout.data.known import padded
from stepout.data.network import row_sizes
from stepout.machine import use_threads
from stepout.progress import say
from stepout.runs.blends import save_rescored
from stepout.runs.evidence import training_evidence
from stepout.runs.folder import Folder
from stepout.runs.known import load_excluded_pairs, load_known, rows_among_all
from stepout.runs.store import load_matrix, save_arrays
from stepout.settings.schema import Settings
from stepout.steps import Step
from stepout.training.baselines import Baselines


def run(settings: Settings, folder: Folder) -> None:
    use_threads(settings.threads)
    known = load_known(folder).with_every_user()
    evidence = training_evidence(folder, known, read_json(folder.split_facts)["given"])
    save_arrays(folder.evidence, strengths=evidence.strengths, ages=evidence.ages)
    evidence = replace(evidence, pairs=known.pairs(evidence.pairs))
    in_training, excluded_pairs = map(known.pairs, load_excluded_pairs(folder))
    baselines = Baselines(evidence, in_training, known.pairs(load_matrix(folder.valid)))

    recent_half_life = baselines.tune_recent()
    recent = baselines.recent(recent_half_life)
    weighting, knn = baselines.tune_knn(recent)
    nearest = nearest_items(evidence.weighted(weighting), knn)
    longest = max([settings.evaluation.n, *settings.evaluation.cutoffs])
    lengths = longest + row_sizes(excluded_pairs) - row_sizes(evidence.pairs)
    scores = baselines.knn(weighting, nearest, recent, np.arange(len(lengths)), lengths)

    save_arrays(folder.recent, scores=padded(recent.items[:, 0], known.items, -1))
    save_rescored(folder.knn, scores.bounds, lists=rows_among_all(scores.candidates, known))
    confidence = weighting.confidence if settings.confidence == "auto" else settings.confidence
    half_life = settings.half_life
    if half_life == "auto":
        # Only a split by time gives reason to expect that recent interactions matter more.
        errors = 0 if np.isfinite(known.until) else 2
        half_life = baselines.tune_half_life(confidence, nearest, recent, errors)
    if half_life and not evidence.is_dated:
        say(f"half_life={half_life:g} changes nothing in the training part, which has no times.")
    if confidence and not np.ptp(evidence.strengths):
        say(
            f"confidence={confidence:g} changes nothing in the training part, where no user's "
            "items differ in their counts, ratings or repeats."
        )
    write_json(folder.weighting, Weighting(half_life, confidence)._asdict())
    picked = {"knn": weighting._asdict() | knn._asdict()}
    if evidence.is_dated:
        picked["recent"] = {"half_life": recent_half_life}
    write_json(folder.baselines, picked)


STEP = Step(
    run,
    settings=(
        "half_life",
        "confidence",
        "evaluation.n",
        "evaluation.cutoffs",
    ),
    reads=lambda f: [f.split_facts, f.events, f.known, *f.evaluation_exclusions],
    writes=lambda f: [f.evidence, f.weighting, f.recent, f.knn, f.baselines],
)
