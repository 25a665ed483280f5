"""Store λ₁, z and the communities of the base graph."""

from stepout.config import Settings
from stepout.folder import Folder
from stepout.graph.analysis import base_graph
from stepout.steps.store import load_matrix, save_arrays


def run(settings: Settings, folder: Folder) -> None:
    base = base_graph(load_matrix(folder.links), load_matrix(folder.train))
    save_arrays(folder.eigenvector, lambda1=base.lambda1, z=base.z)
    save_arrays(folder.communities, labels=base.communities)
