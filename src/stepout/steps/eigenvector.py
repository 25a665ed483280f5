"""Store λ₁, z and the communities of the base graph."""

from stepout.config import Settings
from stepout.data.known import padded
from stepout.folder import Folder
from stepout.graph.analysis import base_graph
from stepout.steps.known import load_known
from stepout.steps.store import load_matrix, save_arrays


def run(settings: Settings, folder: Folder) -> None:
    known = load_known(folder)
    base = base_graph(
        known.links(load_matrix(folder.links)), known.pairs(load_matrix(folder.train))
    )
    save_arrays(folder.eigenvector, lambda1=base.lambda1, z=padded(base.z, known.nodes))
    save_arrays(folder.communities, labels=padded(base.communities, known.nodes, -1))
