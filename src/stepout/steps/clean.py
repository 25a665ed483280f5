"""Read the data set, and store it cleaned, over dense ids."""

from dataclasses import asdict

import polars as pl

from stepout.atomic import replacing, write_json
from stepout.data import sources
from stepout.data.archives import locate
from stepout.data.clean import Clean, clean
from stepout.data.matching import require_same_spelling
from stepout.data.tables.readers import read_exclusions
from stepout.data.texts import TEXTS_AT_ONCE
from stepout.errors import InputError
from stepout.progress import say
from stepout.ranking.lists import Lists
from stepout.runs.folder import Folder
from stepout.runs.store import save_arrays, save_matrix, save_table
from stepout.settings.schema import Settings
from stepout.steps import Step


def run(settings: Settings, folder: Folder) -> None:
    dataset = settings.dataset
    place = dataset.path and locate(dataset.path, dataset.files)
    raw = sources.read(place if place and place.is_dir() else folder.raw, dataset)
    notes = list(raw.notes)
    for note in notes:
        say(f"Read {note}")
    data = clean(raw, dataset.min_rating, dataset.k_core, dataset.columns.count is not None)
    warnings = list(data.warnings)

    excluded = pl.DataFrame(schema={"user": pl.Int32, "item": pl.Int32})
    strangers = [data.strangers]
    if dataset.exclude is not None:
        rows, note = read_exclusions(dataset.exclude, dataset, data.users.ids, data.items.ids)
        excluded = _numbered_exclusions(rows, data)
        of_strangers = rows.drop_nulls("user").filter(data.users.numbers(pl.col("user")).is_null())
        strangers.append(data.items.encode(of_strangers.lazy(), "item").collect())
        notes.append(f"{note}; {len(excluded):,} of them name what is in the data")
        say(f"Read {notes[-1]}")
        if excluded.is_empty():
            warnings.append(
                f"Nothing is excluded: no row of {dataset.exclude.name} is in the data."
            )
    if dataset.items is not None and not data.described:
        warnings.append(f"No id in {dataset.items.name} is an item with interactions.")

    _require_something_to_serve(data, excluded)

    n_users, n_items = len(data.users), len(data.items)
    save_table(folder.users, data.users.ids.to_frame())
    save_table(folder.items, pl.DataFrame({"id": data.items.ids, "name": data.names}))
    save_table(folder.interactions, data.interactions)
    save_table(folder.history, data.history)
    save_table(folder.events, data.events.collect())
    save_table(folder.excluded, excluded)
    by_stranger = pl.concat(strangers).group_by("user").agg(items=pl.col("item").unique().sort())
    save_table(folder.strangers, by_stranger.sort("user"))
    save_matrix(folder.links, data.link_matrix())
    save_matrix(folder.followed, data.followed_matrix())
    save_matrix(folder.dislikes, data.matrix(data.dislikes))
    save_arrays(folder.candidates, **asdict(Lists.of(data.candidates)))
    with replacing(folder.texts) as scratch:
        data.texts.sink_parquet(scratch.absolute(), row_group_size=TEXTS_AT_ONCE)
    counts = {
        "users": n_users,
        "items": n_items,
        "interactions": len(data.interactions),
        "links": len(data.links),
    }
    write_json(
        folder.clean_facts,
        counts
        | {"dropped": data.dropped, "held_out": raw.held_out, "read": notes, "warnings": warnings},
    )
    say(f"Kept {_listed(counts)}. Dropped {_listed(data.dropped) or 'nothing'}.")


def _numbered_exclusions(rows: pl.DataFrame, data: Clean) -> pl.DataFrame:
    for column, vocabulary in (("user", data.users), ("item", data.items)):
        require_same_spelling(rows[column].drop_nulls(), vocabulary.ids, "exclusions")
    numbered = rows.select(
        everyone=pl.col("user").is_null(),
        user=data.users.numbers(pl.col("user")),
        item=data.items.numbers(pl.col("item")),
    )
    known = numbered.drop_nulls("item").filter(pl.col("everyone") | pl.col("user").is_not_null())
    return known.select("user", "item").unique().sort("user", "item")


def _require_something_to_serve(data: Clean, excluded: pl.DataFrame) -> None:
    if excluded.is_empty():
        return
    excluded_items = excluded.filter(pl.col("user").is_null())["item"]
    excluded_pairs = pl.concat([data.history.select("user", "item"), excluded.drop_nulls("user")])
    among_allowed = data.matrix(
        excluded_pairs.filter(~pl.col("item").is_in(excluded_items.implode()))
    )
    if among_allowed.nnz == len(data.users) * (len(data.items) - len(excluded_items)):
        raise InputError(
            "Every item that could be recommended is excluded. dataset.exclude lists what must "
            "never be served, and not what may be."
        )


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())


STEP = Step(
    run,
    settings=("dataset",),
    reads=lambda f: [f.inputs, f.raw],
    writes=lambda f: [
        *f.ids,
        *(f.interactions, f.history, f.events, f.texts, f.links, f.followed),
        *(f.dislikes, f.excluded, f.strangers, f.candidates, f.clean_facts),
    ],
)
