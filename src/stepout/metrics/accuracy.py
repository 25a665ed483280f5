"""HR, NDCG and recall, per user, over the whole catalogue or over a sample of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stepout.arrays import Floats, Ints, Sparse
from stepout.data.network import entry_rows, pattern, row_sizes
from stepout.kernels.sampling import draw_unowned
from stepout.kernels.selection import count_at_least
from stepout.models.vectors import Vectors
from stepout.ranking.lists import Lists
from stepout.ranking.rescored import Rescored, scores_of_entries
from stepout.seeds import kernel_seed, stream
from stepout.settings.schema import Settings

_DRAWS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Accuracy:
    """One value for each user who has held-out items, in the order of their ids."""

    hr: Floats
    ndcg: Floats
    recall: Floats


def users_with_items(held_out: Sparse) -> Ints:
    return np.flatnonzero(row_sizes(held_out))


def list_accuracy(lists: Lists, held_out: Sparse, n: int) -> Accuracy:
    hit = lists.among(held_out)
    return _from_ranks(lists.users[hit], lists.ranks[hit], held_out, n)


def accuracy_if_any(lists: Lists, held_out: Sparse, n: int) -> Accuracy | None:
    """Return the accuracy, or None without a held-out part, as another system's lists may be."""
    return list_accuracy(lists, held_out, n) if held_out.nnz else None


def sampled_accuracy(
    vectors: Vectors | Rescored,
    held_out: Sparse,
    owned: Sparse,
    n: int,
    size: int,
    rng: np.random.Generator,
) -> Accuracy:
    """Rank each user's held-out items among `size` drawn from outside their row of `owned`."""
    return accuracy_among(vectors, held_out, sampled_blocks(held_out, owned, size, rng), n)


def sampled_on_test(
    settings: Settings, vectors: Vectors | Rescored, test: Sparse, owned: Sparse, n: int
) -> Accuracy:
    """Return the sampled accuracy on the test part. The split's seed draws for every model."""
    rng = stream(settings.split.seed, "test sample")
    return sampled_accuracy(vectors, test, owned, n, settings.evaluation.sampled_items, rng)


class SampledBlock(NamedTuple):
    """A block of users, each with a row of held-out items and a row of sampled negatives."""

    users: Ints
    positives: Sparse
    negatives: Sparse


def sampled_blocks(
    held_out: Sparse, owned: Sparse, size: int, rng: np.random.Generator
) -> Iterator[SampledBlock]:
    """Draw `size` negatives, from outside their row of `owned`, for each user who is evaluated."""
    size = min(size, held_out.shape[1])
    everyone, seed = users_with_items(held_out), kernel_seed(rng)
    for users in np.array_split(everyone, -(-len(everyone) * size // _DRAWS_AT_ONCE)):
        positives = held_out[users]
        starts, drawn = draw_unowned(
            owned.indptr, owned.indices, users, positives.shape[1], size, seed
        )
        yield SampledBlock(users, positives, pattern(starts, drawn, positives.shape))


def accuracy_among(
    vectors: Vectors | Rescored, held_out: Sparse, blocks: Iterable[SampledBlock], n: int
) -> Accuracy:
    """Rank the held-out items among their sampled negatives. Ties count against them."""
    ranks = []
    for users, positives, negatives in blocks:
        rows, scores = entry_rows(positives), scores_of_entries(vectors, users, positives)
        scores = scores[np.lexsort((-scores, rows))]
        others = scores_of_entries(vectors, users, negatives)
        ahead = count_at_least(positives.indptr, scores, negatives.indptr, others)
        ranks.append(1 + ahead + np.arange(positives.nnz) - positives.indptr[rows])
    return _from_ranks(entry_rows(held_out), np.concatenate(ranks), held_out, n)


def _from_ranks(users: Ints, ranks: Ints, held_out: Sparse, n: int) -> Accuracy:
    """Score the hits' ranks. HR divides by min(n, held-out items), the ideal list's length."""
    discounts = 1 / np.log2(np.arange(n) + 2)
    users, ranks = users[ranks <= n], ranks[ranks <= n]
    hits = np.bincount(users, minlength=held_out.shape[0])
    gains = np.bincount(users, discounts[ranks - 1], minlength=held_out.shape[0])
    evaluated = users_with_items(held_out)
    sizes = row_sizes(held_out)[evaluated]
    possible = np.minimum(sizes, n)
    ideal = discounts.cumsum()[possible - 1]
    return Accuracy(hits[evaluated] / possible, gains[evaluated] / ideal, hits[evaluated] / sizes)
