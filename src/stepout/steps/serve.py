"""Write the served lists, and what ranks a request in the same way."""

import numpy as np

from stepout.atomic import read_json, replacing
from stepout.data.network import indicator, union
from stepout.graph.analysis import base_graph
from stepout.machine import device, use_threads
from stepout.progress import say
from stepout.ranking.lists import Lists
from stepout.ranking.newcomers import FoldIn, StandIns
from stepout.ranking.rescored import before_rescoring
from stepout.ranking.scores import ranked
from stepout.ranking.setup import candidates, reranker, to_store, weighted_goals
from stepout.ranking.stored_rule import plain_rule
from stepout.report.spreadsheet import write_csv
from stepout.runs.catalogue import Catalogue, load_excluded_items, scan
from stepout.runs.folder import Folder
from stepout.runs.inherited import inherited_communities
from stepout.runs.interactions import load_interactions
from stepout.runs.live import communities_of, rule_arrays, save_newcomers
from stepout.runs.scoring import served_scores
from stepout.runs.store import load_matrix, save_arrays, save_matrix, save_table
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
    links, z, lambda1 = load_matrix(folder.links), np.zeros(sum(owned.shape)), 1.0
    if serving["cap"] is None:
        rule = plain_rule(owned.shape, settings.evaluation.n)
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
        base = base_graph(links, owned, with_communities, inherited_communities(folder))
        pool = candidates(settings, scores, base, excluded_pairs, excluded_items=excluded_items)
        ranker = reranker(settings, pool, base, serving["cap"])
        reranked = ranker.settled(ranker.rerank(serving["strength"]))
        if short := np.count_nonzero(ranker.emptied(reranked)):
            say(
                f"Warning: {short:,} served list(s) are short, for all their candidates have "
                "reached the cap. Raise rerank.cap or rerank.candidates."
            )
        lists, rule = pool.lists(reranked.picks), to_store(settings, scores, ranker, reranked)
        z[:], lambda1 = base.z, base.lambda1
    save_arrays(folder.served_rule, **rule_arrays(rule))
    if not isinstance(scores, Lists):
        stand_ins = StandIns.of(communities_of(rule, folder), z, lambda1, owned.shape[0])
        save_newcomers(folder, FoldIn.fit(before_rescoring(scores), owned, links), stand_ins)
    table = Catalogue(folder).table(lists, with_names=True)
    save_table(folder.recommendations, table)
    with replacing(folder.recommendations_csv) as scratch:
        write_csv(table, scratch)


STEP = Step(
    run,
    settings=("rerank", "evaluation.n", "device"),
    reads=lambda f: [
        *(f.serving, f.served_model, f.served_rescored, f.candidates, f.code("rerank")),
        *(*f.ids, f.links, f.dislikes, f.excluded, f.communities, f.inherited_arrays, *f.parts),
    ],
    writes=lambda f: [
        *(f.served_exclusions, f.served_rule, f.newcomers),
        *(f.recommendations, f.recommendations_csv),
    ],
)
