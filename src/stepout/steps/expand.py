"""Make one point's lists, add them to the base graph, and measure everything."""

from stepout.arrays import Sparse
from stepout.atomic import write_json
from stepout.data.network import union
from stepout.machine import device, use_threads
from stepout.metrics.accuracy import (
    Accuracy,
    list_accuracy,
    sampled_on_test,
    users_with_items,
)
from stepout.metrics.flow import community_flow
from stepout.metrics.scorecard import scorecard
from stepout.models.vectors import Vectors
from stepout.ranking.lists import Lists
from stepout.runs.catalogue import Catalogue
from stepout.runs.folder import Folder
from stepout.runs.known import known_graph, load_barred, load_known
from stepout.runs.scoring import evaluated, point_scores, scores_file
from stepout.runs.store import (
    load_base_graph,
    load_matrix,
    load_rerank_terms,
    load_reranked,
    save_arrays,
    save_table,
)
from stepout.settings.points import Point, all_points
from stepout.settings.schema import Settings
from stepout.steps import PerPoint, Step


def run(settings: Settings, folder: Folder, point: Point) -> None:
    use_threads(settings.threads)
    n, base = settings.evaluation.n, load_base_graph(folder)
    valid, test, known = load_matrix(folder.valid), load_matrix(folder.test), load_known(folder)
    sampled, details = None, {}
    if point.rerank:
        details = load_rerank_terms(folder, point)
        lists, valid_lists = (load_reranked(folder, point, part) for part in ("lists", "valid"))
    else:
        scores, on = point_scores(folder, point), device(settings.device)
        in_training, barred = load_barred(folder)
        lists = evaluated(scores, known, barred, n, device=on)
        valid_lists = evaluated(scores, known, in_training, n, users_with_items(valid), on)
        if isinstance(scores, Vectors) and test.nnz:
            sampled = sampled_on_test(settings, scores, test, union(base.train, valid, test), n)

    on_test, on_valid = _accuracy(lists, test, n), _accuracy(valid_lists, valid, n)
    shown = lists.matrix(test.shape)
    details["flow"] = community_flow(base, shown)
    if on_test:
        details |= {"hr": on_test.hr, "ndcg": on_test.ndcg}
    if on_valid:
        details["valid_ndcg"] = on_valid.ndcg
    save_table(folder.lists(point.name), Catalogue(folder).table(lists))
    save_arrays(folder.details(point.name), **details)
    write_json(folder.metrics(point.name), scorecard(base, shown, on_test, sampled, on_valid))
    # The choice reads these alone, so no row of the test part can move it.
    write_json(
        folder.known_metrics(point.name),
        scorecard(known_graph(base, known), known.pairs(shown), None, None, on_valid),
    )


def _accuracy(lists: Lists, held_out: Sparse, n: int) -> Accuracy | None:
    """Another system's candidates may come without held-out parts."""
    return list_accuracy(lists, held_out, n) if held_out.nnz else None


STEP = Step(
    run,
    settings=("evaluation", "split.seed", "seed", "device"),
    reads=lambda f: [*f.base_graph, *f.barred_in_evaluation, *f.ids, f.test, f.known],
    per_point=PerPoint(
        all_points,
        scores_file,
        writes=lambda f, point: [
            f.lists(point),
            f.metrics(point),
            f.known_metrics(point),
            f.details(point),
        ],
    ),
)
