import numpy as np
import polars as pl
import pytest

from samples import settings_with, sparse
from stepout.data.feature_files import read_features
from stepout.data.texts import mean_vectors
from stepout.data.vocabulary import Vocabulary
from stepout.data.word2vec import word_vectors
from stepout.errors import InputError

SETTINGS = settings_with().features
TRAIN = sparse([[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0]])
TEXTS = [(0, 0, "Good soup! " * 9), (0, 1, "cold beer " * 27), (None, 2, "good SOUP")]


def features(rows):
    schema = {"user": pl.Int32, "item": pl.Int32, "text": pl.String}
    texts = pl.LazyFrame(rows, schema, orient="row")
    fitted = word_vectors(texts, TRAIN, SETTINGS)
    return mean_vectors(texts, TRAIN, *fitted) if len(fitted.words) else None


def test_features_are_means_over_words_and_zero_without_text():
    users, items = features(TEXTS)
    assert (users.shape, items.shape) == ((3, 150), (4, 150))
    np.testing.assert_allclose(users[0], (items[0] + 3 * items[1]) / 4, atol=1e-7)
    np.testing.assert_allclose(items[2], items[0], atol=1e-7)
    assert items[0].any()
    assert not users[1:].any()
    assert not items[3].any()


def test_held_out_text_and_the_order_of_rows_change_nothing():
    others = features([*TEXTS[::-1], (2, 3, "secret good beer " * 20), (1, 0, "soup soup")])
    for found, expected in zip(others, features(TEXTS), strict=True):
        assert np.array_equal(found, expected)


@pytest.mark.parametrize("rows", [[], [(0, 0, "each word once")], [(0, 0, "?!")]])
def test_no_text_or_only_rare_words_give_no_features(rows):
    assert features(rows) is None


def test_batches_change_nothing_and_the_sample_keeps_to_its_size(monkeypatch):
    rows = [(user, 0, f"word{user} " * 10) for user in range(1000)]
    texts, pairs = pl.LazyFrame(rows, ["user", "item", "text"], orient="row"), sparse([[1]] * 1000)
    settings = SETTINGS.model_copy(update={"max_words": 1000, "dim": 4, "epochs": 1})
    whole = word_vectors(texts, pairs, settings)
    means = mean_vectors(texts, pairs, *whole)
    assert 60 < len(whole.words) < 130
    monkeypatch.setattr("stepout.data.texts.TEXTS_AT_ONCE", 70)
    assert np.array_equal(word_vectors(texts.reverse(), pairs, settings).vectors, whole.vectors)
    assert all(map(np.array_equal, mean_vectors(texts, pairs, *whole), means))


def test_each_integer_id_gets_its_own_row(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(11.0)[:, None])
    found = read_features(tmp_path / "x.npy", Vocabulary.of(pl.Series(["3", "10", "0"])))
    assert found.ravel().tolist() == [0, 10, 3]


@pytest.mark.parametrize(
    ("matrix", "ids", "message"),
    [
        (np.ones((5, 2)), ["5"], "5 rows, but ids run to 5"),
        (np.ones((9, 2)), ["007"], "'007' is not"),
        (np.full((2, 2), np.nan), ["1"], "NaN"),
        (np.ones(4), ["1"], "matrix"),
        (np.array([[{}]], object), ["0"], "not a .npy file of numbers"),
    ],
)
def test_an_unfit_matrix_is_refused(tmp_path, matrix, ids, message):
    np.save(tmp_path / "x.npy", matrix)
    with pytest.raises(InputError, match=message):
        read_features(tmp_path / "x.npy", Vocabulary.of(pl.Series(ids)))
