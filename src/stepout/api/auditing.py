"""Measuring the lists of any recommender."""

import numpy as np
import polars as pl

from stepout.api.frames import Source, as_paths
from stepout.data import sources
from stepout.data.clean import clean
from stepout.data.known import named_by
from stepout.data.network import row_sizes, union
from stepout.data.split import as_given
from stepout.errors import SettingsError
from stepout.graph.analysis import base_graph
from stepout.machine import use_threads
from stepout.metrics.accuracy import accuracy_if_any
from stepout.metrics.evaluation import Evaluation
from stepout.metrics.registry import scorecard
from stepout.models import baselines
from stepout.progress import say
from stepout.ranking.lists import Lists
from stepout.runs.scoring import evaluated, known_first
from stepout.settings.compose import composed
from stepout.settings.schema import checked


def audit(
    interactions: Source,
    links: "Source | None" = None,
    *,
    lists: Source,
    test: "Source | None" = None,
    n: int | None = None,
    overrides: tuple[str, ...] | list[str] = (),
) -> pl.DataFrame:
    """Measure `lists`, and popular and random lists of the same lengths, in a row each.

    `interactions` are what the recommender learned from. A list's order is that of its `rank`
    column, else of its `score`, else of its rows. `n` cuts the lists, and by default is the length
    of the longest. Accuracy needs `test`.
    """
    if n is not None and n < 1:
        raise SettingsError(f"n must be at least 1, and {n} is not.")
    tables = {"interactions": interactions, "links": links, "test": test, "candidates": lists}
    with as_paths(tables) as paths:
        values = composed(["dataset=files", *overrides])
        settings = checked(values | {"dataset": values["dataset"] | paths})
        raw = sources.read(paths["interactions"].parent, settings.dataset)
    for note in raw.notes:
        say(f"Read {note}")
    use_threads(settings.threads)
    dataset = settings.dataset
    data = clean(raw, dataset.min_rating, dataset.k_core, dataset.columns.count is not None)
    named = named_by(data.link_matrix(), data.matrix(data.candidates))
    parts = as_given(data.history, raw.held_out, named)
    train, held_out, known = parts.train, parts.test, parts.known
    base = base_graph(data.link_matrix(), train)

    given, cutoffs = Lists.of(data.candidates), settings.evaluation.cutoffs
    given = given if n is None else given.where(given.ranks <= max([n, *cutoffs]))
    if owned := given.among(train).sum():
        say(f"Warning: {owned:,} of the {len(given.items):,} entries are items that the user has.")
    lengths, longest = row_sizes(given.matrix(data.shape)), int(given.ranks.max())
    n, excluded_pairs = min(n or longest, len(data.items)), union(train, parts.train_dislikes)
    scored = {"lists": given}
    for name, vectors in (
        ("popular", baselines.popular(train)),
        ("random", known_first(baselines.random(data.shape, settings.seed), known)),
    ):
        full = evaluated(vectors, known, excluded_pairs, longest, np.flatnonzero(lengths))
        scored[name] = full.where(full.ranks <= lengths[full.users])

    rows = []
    for name, found in scored.items():
        shown = found.where(found.ranks <= n).matrix(data.shape)
        at_cutoffs = {k: accuracy_if_any(found, held_out, k) for k in cutoffs}
        accuracy = accuracy_if_any(found, held_out, n)
        measured = Evaluation(base, shown, held_out, accuracy, at_cutoffs=at_cutoffs)
        rows.append({"point": name} | scorecard(measured))
    table = pl.DataFrame(rows).with_columns(pl.exclude("point").cast(pl.Float64))
    return table.with_columns(lambda1_base=base.lambda1, n=n)
