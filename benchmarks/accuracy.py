"""Test NDCG of DiffNet, the joint model and its blend, beside the baselines and implicit's ALS.

    python benchmarks/accuracy.py SPLITS key=value ...

The figures are means over SPLITS random splits, or over as many seeds where the data has its own
split. ALS is tuned on the validation part of the first one. A split by time is not used.
"""

import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from stepout.arrays import Sparse
from stepout.atomic import read_json
from stepout.engine.plan import CHAIN
from stepout.engine.runner import run_steps
from stepout.metrics.accuracy import list_accuracy, users_with_items
from stepout.models.vectors import Vectors
from stepout.ranking.top_n import top_n
from stepout.runs.folder import Folder
from stepout.runs.known import load_excluded_pairs
from stepout.runs.store import load_matrix
from stepout.settings.compose import composed
from stepout.settings.schema import checked

GRID = [
    {"factors": factors, "regularization": regularization, "alpha": alpha}
    for factors, regularization, alpha in product((4, 64), (10, 100, 300), (5, 20))
]


def als(train: Sparse, seed: int, settings: dict[str, int]) -> Vectors:
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(**settings, random_state=seed)
        model.fit(csr_matrix(train), show_progress=False)
    return Vectors(model.user_factors, model.item_factors)


def ndcg(vectors: Vectors, excluded_pairs: Sparse, held_out: Sparse) -> float:
    lists = top_n(vectors, excluded_pairs, 10, users_with_items(held_out))
    return float(list_accuracy(lists, held_out, 10).ndcg.mean())


def tuned_als(train: Sparse, excluded_pairs: Sparse, valid: Sparse) -> dict[str, int]:
    return max(GRID, key=lambda settings: ndcg(als(train, 0, settings), excluded_pairs, valid))


def main() -> None:
    splits, overrides = int(sys.argv[1]), sys.argv[2:]
    rows, tuned = [], None
    for seed in range(splits):
        own = ["experiment=quick", "rerank=none", "split.by=random", f"split.seed={seed}"]
        with TemporaryDirectory() as scratch:
            folder, row = Folder(Path(scratch)), {}
            for model in ("diffnet", "joint"):
                chosen = [f"model={model}", f"blend={model == 'joint'}", f"seed={seed}"]
                settings = checked(composed([*own, *chosen, *overrides]))
                run_steps(settings, folder.root, steps=CHAIN[: CHAIN.index("pareto")])
                for name in ("popular", "knn", f"{model}_plain", *["blend_plain"] * settings.blend):
                    row[name] = read_json(folder.metrics(name))["ndcg"]
            train, valid, test = map(load_matrix, (folder.train, folder.valid, folder.test))
            known, excluded_pairs = load_excluded_pairs(folder)
        tuned = tuned or tuned_als(train, known, valid)
        rows.append(row | {"als": ndcg(als(train, seed, tuned), excluded_pairs, test)})
    means = pl.DataFrame(rows).mean().row(0, named=True)
    print(", ".join(f"{name} {value:.4f}" for name, value in means.items()), f"with {tuned}")


if __name__ == "__main__":
    main()
