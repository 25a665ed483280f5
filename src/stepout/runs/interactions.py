"""The interactions that serving knows."""

from stepout.arrays import Sparse
from stepout.data.network import without
from stepout.runs.folder import Folder
from stepout.runs.store import load_all_interactions, load_matrix


def load_interactions(folder: Folder) -> Sparse:
    """Load those of every part, less the ones that their users came to dislike later."""
    return without(load_all_interactions(folder), load_matrix(folder.dislikes))
