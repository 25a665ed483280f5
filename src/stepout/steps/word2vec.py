"""Store the users' and items' features: word vectors of the training text, or the given ones."""

from stepout.arrays import Floats, Sparse
from stepout.config import FeatureSettings, Settings
from stepout.data.feature_files import read_features
from stepout.data.word2vec import text_features
from stepout.folder import Folder
from stepout.steps.catalogue import Catalogue, scan
from stepout.steps.store import load_matrix, save_arrays


def run(settings: Settings, folder: Folder) -> None:
    save_arrays(folder.features, **features(settings.features, folder, load_matrix(folder.train)))


def features(settings: FeatureSettings, folder: Folder, pairs: Sparse) -> dict[str, Floats]:
    """`user_features` and `item_features`, where there are any. Text comes from `pairs` alone."""
    found, catalogue = {}, Catalogue(folder)
    if settings.word2vec and None in (settings.users, settings.items):
        means = text_features(scan(folder.texts), pairs, settings) or ()
        sides = zip(("user_features", "item_features"), means, strict=False)
        found = {side: matrix for side, matrix in sides if matrix.any()}
    if settings.users is not None:
        found["user_features"] = read_features(settings.users, catalogue.users)
    if settings.items is not None:
        found["item_features"] = read_features(settings.items, catalogue.items)
    return found
