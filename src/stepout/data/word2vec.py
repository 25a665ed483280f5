"""Word vectors, fitted on a seeded sample of the text."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from stepout.arrays import Floats, Sparse
from stepout.data.known import Known
from stepout.data.texts import WORDS, texts_of
from stepout.progress import progress
from stepout.seeds import stream
from stepout.settings.schema import FeatureSettings

_LONGEST_SENTENCE = 10_000  # gensim ignores the rest
_TEXTS_AT_ONCE = 2000


class WordVectors(NamedTuple):
    words: pl.Series
    vectors: Floats
    """The shape is words × dim."""


NO_WORDS = WordVectors(pl.Series(dtype=pl.String), np.zeros((0, 1), np.float32))


def word_vectors(
    texts: pl.LazyFrame, pairs: Sparse, settings: FeatureSettings, known: Known | None = None
) -> WordVectors:
    """Fit word2vec on the texts of these pairs and the items' own. A rare word gets no vector."""
    sample = _sample(texts, pairs, settings, known)
    if sample.is_empty():
        return NO_WORDS
    from gensim.models import Word2Vec

    # Only with one worker does gensim give the same vectors twice.
    model = Word2Vec(
        vector_size=settings.dim, min_count=settings.min_count, seed=settings.seed, workers=1
    )
    with progress("word vectors, fitting", len(sample) * (1 + settings.epochs), "text") as bar:

        class Sentences:
            """Each pass tokenises afresh, for as Python strings the words would fill memory."""

            def __iter__(self) -> Iterator[list[str]]:
                for batch in sample.iter_slices(_TEXTS_AT_ONCE):
                    for words in batch.select(WORDS).to_series().to_list():
                        for start in range(0, len(words), _LONGEST_SENTENCE):
                            yield words[start : start + _LONGEST_SENTENCE]
                    bar.update(len(batch))

        model.build_vocab(Sentences())
        if len(model.wv) == 0:
            return NO_WORDS
        model.train(Sentences(), total_examples=model.corpus_count, epochs=settings.epochs)
    return WordVectors(pl.Series(model.wv.index_to_key), model.wv.vectors)


def _sample(
    texts: pl.LazyFrame, pairs: Sparse, settings: FeatureSettings, known: Known | None
) -> pl.DataFrame:
    """Draw texts of about `max_words` words in all.

    A text's pair or item decides its draw, and its position in the file does not.
    """
    draws = stream(settings.seed, "text sample").random(pairs.nnz + pairs.shape[1])
    kept, words = [], 0
    for batch in texts_of(texts, pairs, "word vectors, sampling", known):
        words += len(batch) + int(batch["text"].str.count_matches(r"\s+").cast(pl.Int64).sum())
        batch = batch.with_columns(draw=draws[batch["pair_index"].to_numpy()])
        # The share that is kept only falls. Each text is copied, or it would pin its whole batch.
        drawn = batch.filter(pl.col("draw") * words < settings.max_words)
        kept.append(drawn.with_columns(pl.concat_str("text", pl.lit(" "))))
    if not kept:
        return pl.DataFrame()
    sample = pl.concat(kept).filter(pl.col("draw") * words < settings.max_words)
    return sample.sort("item", "user", "text")
