"""The users' and items' features, from a run's word vectors or from the given files."""

from stepout.arrays import Floats, Sparse
from stepout.data.feature_files import read_features
from stepout.data.known import Known, padded
from stepout.data.texts import mean_vectors
from stepout.runs.catalogue import Catalogue, scan
from stepout.runs.folder import Folder
from stepout.settings.schema import FeatureSettings


def features(
    settings: FeatureSettings, folder: Folder, pairs: Sparse, known: Known | None = None
) -> dict[str, Floats]:
    """Return everyone's `user_features` and `item_features`, where there are any.

    Text comes from `pairs` alone, which with `known` are cut down to the known users and items.
    """
    found, catalogue, words = {}, Catalogue(folder), scan(folder.words).collect()
    if len(words):
        vectors = words["vector"].to_numpy()
        users, items = mean_vectors(scan(folder.texts), pairs, words["word"], vectors, known)
        if known is not None:
            users, items = padded(users, known.users), padded(items, known.items)
        sides = {"user_features": users, "item_features": items}
        found = {side: matrix for side, matrix in sides.items() if matrix.any()}
    if settings.users is not None:
        found["user_features"] = read_features(settings.users, catalogue.users)
    if settings.items is not None:
        found["item_features"] = read_features(settings.items, catalogue.items)
    return found
