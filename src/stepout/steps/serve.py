"""Write the served lists."""

from typing import TYPE_CHECKING

from stepout.arrays import Ints
from stepout.atomic import replacing
from stepout.data.network import indicator, union
from stepout.folder import Folder
from stepout.models.vectors import Vectors
from stepout.ranking.top_n import Lists, top_n
from stepout.report.spreadsheet import write_csv
from stepout.steps.catalogue import Catalogue, scan
from stepout.steps.store import (
    load_all_interactions,
    load_matrix,
    load_vectors,
    save_matrix,
    save_table,
)

if TYPE_CHECKING:
    from stepout.config import Settings


def run(settings: "Settings", folder: Folder) -> None:
    from stepout.steps.threads import use_threads

    use_threads(settings.threads)
    owned = load_all_interactions(folder)
    pairs = scan(folder.excluded).drop_nulls("user").collect()
    excluded = indicator(pairs["user"].to_numpy(), pairs["item"].to_numpy(), owned.shape)
    save_matrix(folder.barred, union(owned, load_matrix(folder.dislikes), excluded))

    lists = servable(folder, load_vectors(folder.served_model), settings.evaluation.n)
    table = Catalogue(folder).table(lists, with_names=True)
    save_table(folder.recommendations, table)
    with replacing(folder.recommendations_csv) as scratch:
        write_csv(table, scratch)


def servable(folder: Folder, vectors: Vectors, n: int, users: Ints | None = None) -> Lists:
    """Lists without what a user has or dislikes, and without what is excluded."""
    excluded = scan(folder.excluded).collect()
    closed = excluded["item"].filter(excluded["user"].is_null()).to_numpy()
    return top_n(vectors, load_matrix(folder.barred), n, users, closed)
