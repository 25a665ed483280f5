"""Store the users' and items' features: word vectors of the training text, or the given ones."""

import polars as pl

from stepout.data.word2vec import NO_WORDS, word_vectors
from stepout.runs.catalogue import scan
from stepout.runs.features import features
from stepout.runs.folder import Folder
from stepout.runs.known import load_known
from stepout.runs.store import load_matrix, save_arrays, save_table
from stepout.settings.schema import Settings
from stepout.steps import Step


def run(settings: Settings, folder: Folder) -> None:
    wanted, known, fitted = settings.features, load_known(folder), NO_WORDS
    train = known.pairs(load_matrix(folder.train))
    if wanted.word2vec and None in (wanted.users, wanted.items):
        fitted = word_vectors(scan(folder.texts), train, wanted, known)
    save_table(folder.words, pl.DataFrame({"word": fitted.words, "vector": fitted.vectors}))
    save_arrays(folder.features, **features(wanted, folder, train, known))


STEP = Step(
    run,
    settings=("features",),
    reads=lambda f: [f.feature_inputs, *f.ids, f.texts, f.train, f.known],
    writes=lambda f: [f.features, f.words],
    needs_training=True,
)
