"""Store λ₁, z and the communities of the base graph."""

from stepout.data.known import padded
from stepout.graph.analysis import base_graph
from stepout.runs.folder import Folder
from stepout.runs.known import load_known
from stepout.runs.store import load_matrix, save_arrays
from stepout.settings.schema import Settings
from stepout.steps import Step


def run(settings: Settings, folder: Folder) -> None:
    known = load_known(folder)
    base = base_graph(
        known.links(load_matrix(folder.links)), known.pairs(load_matrix(folder.train))
    )
    save_arrays(folder.eigenvector, lambda1=base.lambda1, z=padded(base.z, known.nodes))
    save_arrays(folder.communities, labels=padded(base.communities, known.nodes, -1))


STEP = Step(
    run,
    settings=(),
    reads=lambda f: [f.links, f.train, f.known],
    writes=lambda f: [f.eigenvector, f.communities],
)
