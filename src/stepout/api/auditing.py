"""Measuring the lists of any recommender."""

from pathlib import Path

import numpy as np
import polars as pl

from stepout.api.frames import Source, as_paths
from stepout.arrays import Ints, Sparse
from stepout.data import sources
from stepout.data.clean import clean
from stepout.data.known import Known, named_by
from stepout.data.network import pattern, union
from stepout.data.split import Split, as_given
from stepout.errors import SettingsError
from stepout.graph.analysis import base_graph
from stepout.graph.uptake import Uptake
from stepout.kernels.sampling import draw_unowned
from stepout.kernels.threads import in_parallel
from stepout.machine import use_threads
from stepout.metrics.accuracy import accuracy_if_any
from stepout.metrics.evaluation import Evaluation
from stepout.metrics.registry import scorecard
from stepout.models.baselines import popular
from stepout.progress import say
from stepout.ranking.lists import Lists
from stepout.runs.known import among_all
from stepout.runs.scoring import evaluated
from stepout.seeds import kernel_seed, stream
from stepout.settings.compose import composed
from stepout.settings.schema import DatasetSettings, checked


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
        given, link_matrix, parts = _read(paths["interactions"].parent, settings.dataset)
    use_threads(settings.threads)
    train, cutoffs = parts.train, settings.evaluation.cutoffs
    given = given if n is None else given.cut(max([n, *cutoffs]))
    if owned := given.among(train).sum():
        say(f"Warning: {owned:,} of the {len(given.items):,} entries are items that the user has.")
    n, base = min(n or int(given.ranks.max()), train.shape[1]), base_graph(link_matrix, train)

    compared = {"lists": given} | _baselines(given, parts, settings.seed)
    uptakes = [Uptake(base, found.cut(n).matrix(train.shape)) for found in compared.values()]
    rows = []
    for (name, found), uptake, spreading in zip(
        compared.items(), uptakes, in_parallel(Uptake.dissemination, uptakes), strict=True
    ):
        measured = Evaluation(
            base,
            uptake.shown,
            test_pairs=parts.test,
            test=accuracy_if_any(found, parts.test, n),
            at_cutoffs={k: accuracy_if_any(found, parts.test, k) for k in cutoffs},
            given_dissemination=spreading,
        )
        rows.append({"point": name} | scorecard(measured))
    table = pl.DataFrame(rows).with_columns(pl.exclude("point").cast(pl.Float64))
    return table.with_columns(lambda1_base=base.lambda1, n=n)


def _read(folder: Path, dataset: DatasetSettings) -> tuple[Lists, Sparse, Split]:
    """Return the lists, the links and the interactions over dense ids, and let the tables go."""
    raw = sources.read(folder, dataset)
    for note in raw.notes:
        say(f"Read {note}")
    data = clean(raw, dataset.min_rating, dataset.k_core, dataset.columns.count is not None)
    given, links = Lists.of(data.candidates), data.link_matrix()
    starts = np.searchsorted(given.users, np.arange(len(data.users) + 1, dtype=np.int32))
    named = named_by(links, pattern(starts, given.items, data.shape))
    return given, links, as_given(data.history, raw.held_out, named)


def _baselines(given: Lists, parts: Split, seed: int) -> dict[str, Lists]:
    """Return popular and random lists that are as long as the given ones, user for user."""
    lengths = np.bincount(given.users, minlength=parts.train.shape[0])
    users, longest = np.flatnonzero(lengths), int(lengths.max())
    excluded_pairs = union(parts.train, parts.train_dislikes)
    found = {
        "popular": evaluated(popular(parts.train), parts.known, excluded_pairs, longest, users),
        "random": _drawn(parts.known.with_every_user(), excluded_pairs, longest, users, seed),
    }
    return {name: full.where(full.ranks <= lengths[full.users]) for name, full in found.items()}


def _drawn(known: Known, excluded_pairs: Sparse, n: int, users: Ints, seed: int) -> Lists:
    """Draw n known items for each of these users. Ranking random scores would take far longer."""
    excluded, state = known.pairs(excluded_pairs), kernel_seed(stream(seed, "random lists"))
    starts, items = draw_unowned(
        excluded.indptr, excluded.indices, users, excluded.shape[1], n, state
    )
    owners = users.astype(np.int32).repeat(np.diff(starts))
    return among_all(Lists.ranking(owners, items, np.zeros(len(items), np.float32)), known)
