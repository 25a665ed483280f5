"""Make one point's lists, add them to the base graph, and measure everything."""

from stepout.atomic import write_json
from stepout.config import Settings
from stepout.data.network import union
from stepout.folder import Folder
from stepout.metrics.accuracy import list_accuracy, sampled_accuracy, users_with_items
from stepout.metrics.dissemination import BaseGraph
from stepout.metrics.scorecard import scorecard
from stepout.points import Point
from stepout.ranking.top_n import top_n
from stepout.seeds import stream
from stepout.steps.catalogue import Catalogue
from stepout.steps.store import load_arrays, load_matrix, point_vectors, save_arrays, save_table
from stepout.steps.threads import use_threads


def run(settings: Settings, folder: Folder, point: Point) -> None:
    use_threads(settings.threads)
    n, size = settings.evaluation.n, settings.evaluation.sampled_items
    base = load_base_graph(folder)
    valid, test, dislikes = map(load_matrix, (folder.valid, folder.test, folder.dislikes))
    vectors = point_vectors(folder, point)

    lists = top_n(vectors, union(base.train, dislikes, valid), n)
    valid_lists = top_n(vectors, union(base.train, dislikes), n, users_with_items(valid))
    on_test, on_valid = list_accuracy(lists, test, n), list_accuracy(valid_lists, valid, n)
    rng = stream(settings.split.seed, "test sample")
    sampled = sampled_accuracy(vectors, test, union(base.train, valid, test), n, size, rng)

    metrics = scorecard(base, lists.matrix(test.shape), on_test, sampled, on_valid)
    save_table(folder.lists(point.name), Catalogue(folder).table(lists))
    save_arrays(
        folder.per_user(point.name), hr=on_test.hr, ndcg=on_test.ndcg, valid_ndcg=on_valid.ndcg
    )
    write_json(folder.metrics(point.name), metrics)


def load_base_graph(folder: Folder) -> BaseGraph:
    return BaseGraph(
        load_matrix(folder.links),
        load_matrix(folder.train),
        float(load_arrays(folder.eigenvector)["lambda1"]),
        load_arrays(folder.communities)["labels"],
    )
