"""Store the users' and items' features: word vectors of the training text, or the given ones."""

import polars as pl

from stepout.arrays import Floats, Sparse
from stepout.config import FeatureSettings, Settings
from stepout.data.feature_files import read_features
from stepout.data.known import Known, padded
from stepout.data.texts import mean_vectors
from stepout.data.word2vec import NO_WORDS, word_vectors
from stepout.folder import Folder
from stepout.steps.catalogue import Catalogue, scan
from stepout.steps.known import load_known
from stepout.steps.store import load_matrix, save_arrays, save_table


def run(settings: Settings, folder: Folder) -> None:
    wanted, known, fitted = settings.features, load_known(folder), NO_WORDS
    train = known.pairs(load_matrix(folder.train))
    if wanted.word2vec and None in (wanted.users, wanted.items):
        fitted = word_vectors(scan(folder.texts), train, wanted, known)
    save_table(folder.words, pl.DataFrame({"word": fitted.words, "vector": fitted.vectors}))
    save_arrays(folder.features, **features(wanted, folder, train, known))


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
