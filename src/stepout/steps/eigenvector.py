"""Store λ₁, z and the communities of the base graph."""

from stepout.config import Settings
from stepout.folder import Folder
from stepout.graph.communities import communities
from stepout.graph.spectrum import adjacency, leading_eigenpair
from stepout.steps.store import load_matrix, save_arrays


def run(settings: Settings, folder: Folder) -> None:
    graph = adjacency(load_matrix(folder.links), load_matrix(folder.train))
    lambda1, z = leading_eigenpair(graph)
    save_arrays(folder.eigenvector, lambda1=lambda1, z=z)
    save_arrays(folder.communities, labels=communities(graph))
