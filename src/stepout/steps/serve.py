"""Write the served lists."""

from stepout.atomic import read_json, replacing
from stepout.data.network import indicator, union
from stepout.graph.analysis import base_graph
from stepout.machine import device, use_threads
from stepout.ranking.scores import ranked
from stepout.ranking.setup import candidates, reranker, weighted_goals
from stepout.report.spreadsheet import write_csv
from stepout.runs.catalogue import Catalogue, load_excluded_items, scan
from stepout.runs.folder import Folder
from stepout.runs.interactions import load_interactions
from stepout.runs.scoring import served_scores
from stepout.runs.store import load_matrix, save_matrix, save_table
from stepout.settings.schema import Settings
from stepout.steps import Step


def run(settings: Settings, folder: Folder) -> None:
    use_threads(settings.threads)
    owned = load_interactions(folder)
    pairs = scan(folder.excluded).drop_nulls("user").collect()
    excluded = indicator(pairs["user"].to_numpy(), pairs["item"].to_numpy(), owned.shape)
    excluded_pairs = union(owned, load_matrix(folder.dislikes), excluded)
    save_matrix(folder.served_exclusions, excluded_pairs)

    serving, excluded_items = read_json(folder.serving), load_excluded_items(folder)
    if serving["point"] is None:
        return
    scores = served_scores(folder)
    if serving["cap"] is None:
        lists = ranked(
            scores,
            excluded_pairs,
            settings.evaluation.n,
            None,
            excluded_items,
            device(settings.device),
        )
    else:
        with_communities = any(goal.needs_communities for goal in weighted_goals(settings))
        base = base_graph(load_matrix(folder.links), owned, with_communities)
        pool = candidates(settings, scores, base, excluded_pairs, excluded_items=excluded_items)
        ranker = reranker(settings, pool, base, serving["cap"])
        lists = pool.lists(ranker.rerank(serving["strength"]).picks)
    table = Catalogue(folder).table(lists, with_names=True)
    save_table(folder.recommendations, table)
    with replacing(folder.recommendations_csv) as scratch:
        write_csv(table, scratch)


STEP = Step(
    run,
    settings=("rerank", "evaluation.n", "device"),
    reads=lambda f: [
        *(f.serving, f.served_model, f.served_rescored, f.candidates, f.code("rerank")),
        *(*f.ids, f.links, f.dislikes, f.excluded, *f.parts),
    ],
    writes=lambda f: [f.served_exclusions, f.recommendations, f.recommendations_csv],
)
