"""Features from text: word vectors, averaged over all that a user wrote or an item received."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from stepout.arrays import Floats, Sparse
from stepout.config import FeatureSettings
from stepout.data.network import entry_rows
from stepout.progress import progress
from stepout.seeds import stream

_WORDS = pl.col("text").str.to_lowercase().str.extract_all(r"\w+(?:'\w+)*")
_LONGEST_SENTENCE = 10_000  # gensim ignores the rest
_TEXTS_AT_ONCE = 20_000
# Sums of multiples of a power of two are exact, and so do not depend on the order of the texts.
_GRID = 2.0**-20


def text_features(
    texts: pl.LazyFrame, train: Sparse, settings: FeatureSettings
) -> tuple[Floats, Floats] | None:
    """Mean word vectors of users and of items, or None if no word is common enough to learn.

    Only texts of training pairs, and the items' own, are read. Whoever has none gets zeros.
    """
    texts = _training_texts(texts, train, settings.seed)
    size = pl.col("text").str.count_matches(r"\s+").add(1).cast(pl.Int64).sum()
    n_texts, n_words = texts.select(pl.len(), size).collect(engine="streaming").row(0)
    sample = texts.filter(pl.col("draw") * n_words < settings.max_words).collect(engine="streaming")
    words, vectors = _fit(sample.sort("item", "user", "text"), settings)
    if not words:
        return None

    # A last column of ones counts the words.
    vectors = np.column_stack([np.round(vectors / _GRID) * _GRID, np.ones(len(words))])
    totals = {
        column: np.zeros((count, vectors.shape[1]))
        for column, count in zip(("user", "item"), train.shape, strict=True)
    }
    with progress("word vectors, averaging", n_texts, "text") as bar:
        for batch in texts.collect_batches(chunk_size=_TEXTS_AT_ONCE, engine="streaming"):
            sums = _word_counts(batch, pl.Enum(words)) @ vectors
            for column, total in totals.items():
                _add_rows(total, batch[column], sums)
            bar.update(len(batch))
    users, items = (total[:, :-1] / np.maximum(total[:, -1:], 1) for total in totals.values())
    return users.astype(np.float32), items.astype(np.float32)


def _training_texts(texts: pl.LazyFrame, train: Sparse, seed: int) -> pl.LazyFrame:
    """The texts that may be read, each with a uniform `draw` that its pair or item decides."""
    items = np.arange(train.shape[1], dtype=np.int32)
    allowed = pl.concat(
        [
            pl.DataFrame({"user": entry_rows(train), "item": train.indices}),
            pl.DataFrame({"item": items}),
        ],
        how="diagonal",
    )
    allowed = allowed.with_columns(draw=stream(seed, "text sample").random(len(allowed)))
    return texts.join(allowed.lazy(), on=["user", "item"], nulls_equal=True)


class _Sentences:
    """Tokenised afresh on each pass: as Python strings, the words would fill the memory."""

    def __init__(self, texts: pl.DataFrame) -> None:
        self.texts = texts

    def __iter__(self) -> Iterator[list[str]]:
        for batch in self.texts.iter_slices(_TEXTS_AT_ONCE // 10):
            for words in batch.select(_WORDS).to_series().to_list():
                for start in range(0, len(words), _LONGEST_SENTENCE):
                    yield words[start : start + _LONGEST_SENTENCE]


def _fit(texts: pl.DataFrame, settings: FeatureSettings) -> tuple[list[str], Floats]:
    if texts.is_empty():
        return [], np.zeros(0)
    from gensim.models import Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec

    # Only with one worker does gensim give the same vectors twice.
    model = Word2Vec(
        vector_size=settings.dim, min_count=settings.min_count, seed=settings.seed, workers=1
    )
    sentences = _Sentences(texts)
    model.build_vocab(sentences)
    if len(model.wv) > 0:
        with progress("word vectors, fitting", settings.epochs, "epoch") as bar:
            ticker = CallbackAny2Vec()
            ticker.on_epoch_end = lambda _: bar.update()
            model.train(
                sentences,
                total_examples=model.corpus_count,
                epochs=settings.epochs,
                callbacks=[ticker],
            )
    return model.wv.index_to_key, model.wv.vectors.astype(np.float64)


def _word_counts(batch: pl.DataFrame, vocabulary: pl.Enum) -> Sparse:
    """texts × words."""
    number = pl.col("text").cast(vocabulary, strict=False).to_physical()
    tokens = batch.lazy().select(_WORDS).with_row_index().explode("text")
    found = tokens.with_columns(number).drop_nulls().collect()
    starts = np.searchsorted(found["index"].to_numpy(), np.arange(len(batch) + 1))
    return csr_array(
        (np.ones(len(found)), found["text"].to_numpy().astype(np.int64), starts),
        shape=(len(batch), len(vocabulary.categories)),
    )


def _add_rows(total: Floats, owners: pl.Series, sums: Floats) -> None:
    """total[owner] += the sum of each text that has an owner."""
    texts = np.flatnonzero(owners.is_not_null().to_numpy())
    distinct, rows = np.unique(owners.drop_nulls().to_numpy(), return_inverse=True)
    owns = csr_array((np.ones(len(texts)), (rows, texts)), shape=(len(distinct), len(sums)))
    total[distinct] += owns @ sums
