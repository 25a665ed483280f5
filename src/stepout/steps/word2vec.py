"""Store the users' and items' features: word vectors of the training text, or the given ones."""

import polars as pl

from stepout.arrays import Floats, Sparse
from stepout.config import FeatureSettings, Settings
from stepout.data.feature_files import read_features
from stepout.data.texts import mean_vectors
from stepout.data.word2vec import NO_WORDS, word_vectors
from stepout.folder import Folder
from stepout.steps.catalogue import Catalogue, scan
from stepout.steps.store import load_matrix, save_arrays, save_table


def run(settings: Settings, folder: Folder) -> None:
    wanted, train, fitted = settings.features, load_matrix(folder.train), NO_WORDS
    if wanted.word2vec and None in (wanted.users, wanted.items):
        fitted = word_vectors(scan(folder.texts), train, wanted)
    save_table(folder.words, pl.DataFrame({"word": fitted.words, "vector": fitted.vectors}))
    save_arrays(folder.features, **features(wanted, folder, train))


def features(settings: FeatureSettings, folder: Folder, pairs: Sparse) -> dict[str, Floats]:
    """`user_features` and `item_features`, where there are any. Text comes from `pairs` alone."""
    found, catalogue, words = {}, Catalogue(folder), scan(folder.words).collect()
    if len(words):
        means = mean_vectors(scan(folder.texts), pairs, words["word"], words["vector"].to_numpy())
        sides = zip(("user_features", "item_features"), means, strict=True)
        found = {side: matrix for side, matrix in sides if matrix.any()}
    if settings.users is not None:
        found["user_features"] = read_features(settings.users, catalogue.users)
    if settings.items is not None:
        found["item_features"] = read_features(settings.items, catalogue.items)
    return found
