"""Who has what and who knows whom, in all of a run's data."""

from stepout.kernels.search import Rows
from stepout.ranking.rows import rows_of
from stepout.runs.interactions import load_interactions
from stepout.runs.store import load_matrix
from stepout.serving.contents import Contents


def items_of(run: Contents) -> Rows:
    return run.once("items of", lambda: rows_of(load_interactions(run.folder)))


def friends_of(run: Contents) -> Rows:
    return run.once("friends of", lambda: rows_of(load_matrix(run.folder.links)))
