"""Make one point's lists, add them to the base graph, and measure everything."""

from typing import NamedTuple

from stepout.arrays import Sparse
from stepout.atomic import write_json
from stepout.data.known import Known
from stepout.data.network import union
from stepout.machine import device, use_threads
from stepout.metrics.accuracy import Accuracy, accuracy_if_any, sampled_on_test, users_with_items
from stepout.metrics.evaluation import Evaluation
from stepout.metrics.flow import community_flow
from stepout.metrics.registry import per_user, scorecard
from stepout.ranking.crossing import crossing_by_community
from stepout.ranking.lists import Lists
from stepout.ranking.setup import with_goal_metrics
from stepout.runs.catalogue import Catalogue
from stepout.runs.folder import Folder
from stepout.runs.known import known_graph, load_excluded_pairs, load_known
from stepout.runs.scoring import (
    evaluated,
    evaluated_and_validated,
    point_scores,
    scores_files,
    validation_scores,
)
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
from stepout.steps import OneStage, PerPoint, Step


class _Ranked(NamedTuple):
    longest: Lists
    """These lists reach the largest cut-off, unless they are re-ranked."""
    valid: Lists
    sampled: Accuracy | None = None


def run(settings: Settings, folder: Folder, point: Point) -> None:
    use_threads(settings.threads)
    n, cutoffs, base = settings.evaluation.n, settings.evaluation.cutoffs, load_base_graph(folder)
    valid, test, known = load_matrix(folder.valid), load_matrix(folder.test), load_known(folder)
    if point.rerank:
        details, length = load_rerank_terms(folder, point), n
        ranked = _Ranked(
            load_reranked(folder, point, "lists"), load_reranked(folder, point, "valid")
        )
    else:
        details, length = {}, max([n, *cutoffs])
        ranked = _rank(settings, folder, point, known, length, base.train, valid, test)
    lists = ranked.longest.cut(n)
    shown, on_valid = lists.matrix(test.shape), accuracy_if_any(ranked.valid, valid, n)

    # The choice reads these metrics alone, so no row of the test part can move it.
    without_test = Evaluation(known_graph(base, known), known.pairs(shown), valid=on_valid)
    measured = Evaluation(
        base,
        shown,
        test_pairs=test,
        test=accuracy_if_any(lists, test, n),
        sampled=ranked.sampled,
        valid=on_valid,
        at_cutoffs={
            k: accuracy_if_any(ranked.longest, test, k) if k <= length else None for k in cutoffs
        },
        # An item that only the test part names has no edge, but such a user has a list.
        given_dissemination=without_test.dissemination if known.users.all() else None,
    )
    write_json(folder.known_metrics(point.name), _metrics(without_test, settings))
    write_json(folder.metrics(point.name), _metrics(measured, settings))
    save_table(folder.lists(point.name), Catalogue(folder).table(lists))

    details |= per_user(measured) | {"flow": community_flow(base, shown)}
    if on_valid:
        details["valid_ndcg"] = on_valid.ndcg
    details["crossing"] = crossing_by_community(without_test.base, without_test.shown)
    save_arrays(folder.details(point.name), **details)


def _rank(
    settings: Settings,
    folder: Folder,
    point: Point,
    known: Known,
    length: int,
    train: Sparse,
    valid: Sparse,
    test: Sparse,
) -> _Ranked:
    """Rank by the scores of a point that is not re-ranked."""
    n, on, scores = settings.evaluation.n, device(settings.device), point_scores(folder, point)
    in_training, excluded_pairs = load_excluded_pairs(folder)
    if (valid_scores := validation_scores(folder, point, scores)) is scores:
        ranked = evaluated_and_validated(scores, known, in_training, excluded_pairs, length, on)
    else:
        ranked = (
            evaluated(scores, known, excluded_pairs, length, device=on),
            evaluated(valid_scores, known, in_training, n, users_with_items(valid), on),
        )
    # Item-kNN scores only as many items as its lists hold, so a sample would wrong it.
    if isinstance(scores, Lists) or point.model == "knn" or test.nnz == 0:
        return _Ranked(*ranked)
    return _Ranked(*ranked, sampled_on_test(settings, scores, test, union(train, valid, test), n))


def _metrics(lists: Evaluation, settings: Settings) -> dict[str, float | None]:
    return with_goal_metrics(scorecard(lists), settings, lists.base, lists.shown)


STEP = Step(
    run,
    settings=("evaluation", "rerank.name", "split.seed", "seed", "device"),
    reads=lambda f: [
        *(*f.base_graph, *f.evaluation_exclusions, *f.ids),
        *(f.test, f.known, f.code("rerank")),
    ],
    per_point=PerPoint(
        all_points,
        scores_files,
        writes=lambda f, point: [
            f.lists(point),
            f.metrics(point),
            f.known_metrics(point),
            f.details(point),
        ],
        in_one_stage=OneStage(
            reads=lambda f: [
                *(f.all_models, f.all_trainings, f.all_rescored, f.all_reranked),
                *(f.candidates, f.knn, f.recent, f.split_facts),
            ],
            writes=lambda f: [f.all_lists, f.all_metrics],
        ),
    ),
)
