"""What each group of the blend's signals adds, on the validation part of a finished run.

    python benchmarks/signals.py RUN

It prints the change in cross-fitted NDCG@20 from the model's, with only that group beside the
model's score, and with all the groups but that one.
"""

import sys
from collections.abc import Collection
from pathlib import Path

from stepout.blending.blend import MODEL_ALONE
from stepout.blending.neighbourhood import neighbourhood
from stepout.kernels.signals import SIGNALS
from stepout.kernels.walks import Rows
from stepout.metrics.accuracy import list_accuracy
from stepout.ranking.blended import as_scores, best_of_model, blend_of, bounds_of
from stepout.ranking.scores import ranked
from stepout.runs.evidence import load_evidence, load_weighting
from stepout.runs.folder import Folder
from stepout.runs.known import load_known
from stepout.runs.scoring import known_model, model_scores
from stepout.runs.store import load_matrix
from stepout.settings.points import Point
from stepout.training.blend import BlendValidation

N = 20
GROUPS = {
    "popularity": ("popularity", "light_users"),
    "time": ("very_recent", "recent"),
    "peers": ("peers", "close_peers"),
    "friends": ("friends", "light_friends", "followed"),
    "knn and ease": ("knn", "close_knn", "ease"),
    "own items": ("nearest_own_item", "near_own_items"),
}


def main(path: str) -> None:
    folder = Folder(Path(path))
    known = load_known(folder).with_every_user()
    model = known_model(model_scores(folder, Point("joint", "plain")), known)
    evidence, valid = load_evidence(folder, known), known.pairs(load_matrix(folder.valid))
    links = map(load_matrix, (folder.links, folder.followed))
    world = neighbourhood(evidence, load_weighting(folder), *links)
    best = best_of_model(model, evidence.pairs, "cpu")
    validation = BlendValidation(blend_of(model, world, MODEL_ALONE), best, valid, N)

    def ndcg(candidates: Rows) -> float:
        scores = as_scores(model, candidates, bounds_of(best))
        return list_accuracy(
            ranked(scores, evidence.pairs, N, validation.users), valid, N
        ).ndcg.mean()

    def gain(without: Collection[str]) -> str:
        return f"{ndcg(validation.cross_fitted(validation.fit(without))) / ndcg(best) - 1:+.1%}"

    print(f"all: {gain(())}")
    for name, group in GROUPS.items():
        if name != "time" or evidence.is_dated:
            others = set(SIGNALS) - {"model", *group}
            print(f"{name}: alone {gain(others)}, without {gain(group)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
