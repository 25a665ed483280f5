"""Streaming through the text, and averaging word vectors over all that a user or item has."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from stepout.arrays import Floats, Sparse
from stepout.data.known import Known, known_numbers
from stepout.data.network import entry_rows
from stepout.progress import progress

WORDS = pl.col("text").str.to_lowercase().str.extract_all(r"\w+(?:'\w+)*")
TEXTS_AT_ONCE = 20_000
# Sums of multiples of a power of two are exact, and so do not depend on the order of the texts.
_GRID = 2.0**-20


def texts_of(
    texts: pl.LazyFrame, pairs: Sparse, title: str, known: Known | None = None
) -> Iterator[pl.DataFrame]:
    """Yield in batches the texts of these pairs and the items' own. No others may be read.

    Each gets a `pair_index`: that of its pair among the stored ones, or for an item's own text, the
    number of pairs plus the item's. With `known`, the pairs and the batches are numbered among the
    known users and items.
    """
    n_users, n_items = pairs.shape
    stored = entry_rows(pairs).astype(np.int64) * n_items + pairs.indices
    allowed = np.r_[stored, n_users * n_items + np.arange(n_items)]
    order = allowed.argsort(kind="stable")
    allowed = allowed[order]
    key = pl.col("user").fill_null(n_users).cast(pl.Int64) * n_items + pl.col("item")
    count = texts.select(pl.len()).collect().item()
    with progress(title, count, "text") as bar:
        for start in range(0, count, TEXTS_AT_ONCE):
            batch = texts.slice(start, TEXTS_AT_ONCE).collect()
            size, batch = len(batch), batch if known is None else _known_texts(batch, known)
            keys = batch.select(key).to_series().to_numpy()
            at = np.searchsorted(allowed, keys)
            yield batch.with_columns(pair_index=order[at]).filter(allowed[at] == keys)
            bar.update(size)


def _known_texts(batch: pl.DataFrame, known: Known) -> pl.DataFrame:
    """Keep and renumber the texts of known users and items, up to the end of training.

    A training pair may be reviewed again later, so the text's own time counts too.
    """
    numbered = batch.with_columns(
        pl.Series(column, known_numbers(side)).gather(batch[column])
        for column, side in (("user", known.users), ("item", known.items))
    )
    rules = pl.col("user") >= 0, pl.col("item") >= 0, pl.col("time") <= known.until
    return numbered.filter(rule.fill_null(True) for rule in rules)


def mean_vectors(
    texts: pl.LazyFrame,
    pairs: Sparse,
    words: pl.Series,
    vectors: Floats,
    known: Known | None = None,
) -> tuple[Floats, Floats]:
    """Return the mean word vector of each user's texts, and of each item's.

    `vectors` is words × dim, and the results are users × dim and items × dim. A user or item with
    none of these words gets zeros.
    """
    # A last column of ones counts the words.
    vectors = np.column_stack([np.round(vectors / _GRID) * _GRID, np.ones(len(words))])
    totals = {
        column: np.zeros((count, vectors.shape[1]))
        for column, count in zip(("user", "item"), pairs.shape, strict=True)
    }
    vocabulary = pl.Enum(words)
    for batch in texts_of(texts, pairs, "word vectors, averaging", known):
        sums = _word_counts(batch, vocabulary) @ vectors
        for column, total in totals.items():
            _add_rows(total, batch[column], sums)
    users, items = (total[:, :-1] / np.maximum(total[:, -1:], 1) for total in totals.values())
    return users.astype(np.float32), items.astype(np.float32)


def _word_counts(batch: pl.DataFrame, vocabulary: pl.Enum) -> Sparse:
    """Count each word in each text, as texts × words."""
    number = pl.col("text").cast(vocabulary, strict=False).to_physical()
    tokens = batch.lazy().select(WORDS).with_row_index().explode("text")
    found = tokens.with_columns(number).drop_nulls().collect()
    starts = np.searchsorted(found["index"].to_numpy(), np.arange(len(batch) + 1))
    return csr_array(
        (np.ones(len(found)), found["text"].to_numpy().astype(np.int64), starts),
        shape=(len(batch), len(vocabulary.categories)),
    )


def _add_rows(total: Floats, owners: pl.Series, sums: Floats) -> None:
    """Add each text's row of `sums` to its owner's row of `total`, if it has an owner."""
    texts = np.flatnonzero(owners.is_not_null().to_numpy())
    distinct, rows = np.unique(owners.drop_nulls().to_numpy(), return_inverse=True)
    owns = csr_array((np.ones(len(texts)), (rows, texts)), shape=(len(distinct), len(sums)))
    total[distinct] += owns @ sums
