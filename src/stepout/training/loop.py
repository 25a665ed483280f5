"""The training loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from time import perf_counter

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from stepout.arrays import Floats, Sparse
from stepout.data.network import Network, row_sizes
from stepout.errors import DivergedError
from stepout.kernels.layout import BufferPool, reusing_buffers
from stepout.metrics.uncertainty import clearly_above
from stepout.models.primitives import Backend
from stepout.models.registry import model_class
from stepout.models.vectors import Vectors
from stepout.progress import progress
from stepout.seeds import stream
from stepout.settings.schema import ModelSettings, TrainSettings
from stepout.training.batches import Batches
from stepout.training.objectives import Weights
from stepout.training.optimiser import AdamW
from stepout.training.popularity import pick_popularity_weight, with_popularity
from stepout.training.validation import Validation

# A sigmoid is flat long before this, so the loss stays finite while the model learns nothing.
_LARGEST_SCORE = 1e4
_DEFAULT_POPULARITY_WEIGHT = 0.6


@dataclass(frozen=True)
class Job:
    """A job holds all that is needed to train one model."""

    name: str
    network: Network
    weights: Weights
    model: ModelSettings
    train: TrainSettings
    seed: int
    backend: Backend


@dataclass
class Fit:
    """A fit is a trained model, with the record of its training."""

    vectors: Vectors
    epochs: int
    """The vectors are those after this many epochs. Training may have gone on for longer."""
    picked: dict[str, float]
    """Validation picked these values for the model's settings."""
    user_ndcg: Floats
    """Each validation user has this sampled NDCG."""
    losses: list[float]
    """Each epoch that ran had this mean loss per positive."""
    checks: dict[int, float]
    """This is the mean sampled NDCG on validation, by epoch."""
    validation_seconds: float


def fit(
    job: Job, validation: Validation, report: Callable[[int, float], None] | None = None
) -> Fit:
    """Train until validation has not improved for a while.

    The last checkpoint that is not clearly below the best is kept: the best one is largely luck on
    a small validation part, and an under-trained model's λ₁ is mostly noise. `report` is told
    the epoch and the NDCG of each check, and may raise to give the training up.
    """
    settings, train = job.train, job.network.interactions
    patience = job.model.patience if settings.early_stopping else None
    losses, checks, seconds = [], {}, 0.0
    best: Floats | None = None
    best_epoch, weight = 0, job.model.popularity
    default_weight = default_popularity_weight(job.model.name)
    weight_in_checks = default_weight if weight == "auto" else weight
    for epoch, (loss, vectors) in enumerate(epochs(job, settings.max_epochs), 1):
        losses.append(loss)
        if epoch % job.model.check_every and epoch < settings.max_epochs:
            continue
        started = perf_counter()
        user_ndcg = validation(with_popularity(vectors, train, weight_in_checks))
        seconds += perf_counter() - started
        checks[epoch] = float(user_ndcg.mean())
        if report is not None:
            report(epoch, checks[epoch])
        if best is None or user_ndcg.mean() > best.mean():
            best, best_epoch = user_ndcg, epoch
        if patience is None or not clearly_above(best, user_ndcg, errors=1):
            kept, kept_epoch = vectors, epoch
        if patience is not None and epoch >= max(job.model.min_epochs, best_epoch + patience):
            break
    started = perf_counter()
    if weight == "auto":
        weight = pick_popularity_weight(kept, train, validation, default_weight)
    vectors = with_popularity(kept, train, weight)
    user_ndcg = validation(vectors)
    seconds += perf_counter() - started
    return Fit(vectors, kept_epoch, {"popularity": weight}, user_ndcg, losses, checks, seconds)


def default_popularity_weight(model: str) -> float:
    """Return the weight of the popularity term that holds until validation finds a better one.

    Negatives drawn by popularity take it out of the scores, and the term puts it back. Other models
    start without the term.
    """
    return _DEFAULT_POPULARITY_WEIGHT * model_class(model).negatives_by_popularity


def refit(job: Job, n_epochs: int, picked: dict[str, float]) -> Vectors:
    """Train without validation, for the epochs and with the settings that a `fit` picked."""
    job = replace(job, model=job.model.model_copy(update=picked))
    _, vectors = next(islice(epochs(job, n_epochs), n_epochs - 1, None))
    return with_popularity(vectors, job.network.interactions, picked["popularity"])


def epochs(job: Job, count: int) -> Iterator[tuple[float, Vectors]]:
    """Train, and yield after each epoch its mean loss and a moving average of the vectors."""
    train, backend = job.network.interactions, job.backend
    pool: BufferPool = {}
    torch.manual_seed(int(stream(job.seed, "dropout").integers(2**63)))
    with backend.threads(), threadpool_limits(1, "blas"), reusing_buffers(pool):
        model = model_class(job.model.name)(job.network, job.model, job.seed, backend)
    optimiser = AdamW(
        model.to(backend.device), backend, job.model.rate, _weight_decay(job.model, train)
    )
    rng, everyone = stream(job.seed, "batches"), np.arange(job.network.n_users)
    batches = Batches(train, job.weights, type(model), job.model)
    average: list[torch.Tensor] = []
    with progress(job.name, count, "epoch") as bar:
        for _ in range(count):
            with backend.threads(), reusing_buffers(pool):
                model.train()
                total = torch.zeros((), device=backend.device)
                for batch in batches.epoch(rng, backend):
                    loss = model.loss(batch)
                    optimiser.step(loss)
                    total += loss.detach()
                with torch.no_grad():
                    current = model.eval()(everyone)
                    old_share = job.model.averaging if average else 0
                    average = [
                        new.lerp(old, old_share)
                        for new, old in zip(current, average or current, strict=True)
                    ]
            mean_loss = total.item() / train.nnz
            _raise_if_diverged(job, mean_loss, average)
            bar.set_postfix(loss=f"{mean_loss:.4f}", refresh=False)
            bar.update()
            yield mean_loss, Vectors(*(matrix.cpu().numpy() for matrix in average))


def _raise_if_diverged(job: Job, loss: float, matrices: list[torch.Tensor]) -> None:
    typical_score = math.prod(matrix.norm().item() / len(matrix) ** 0.5 for matrix in matrices)
    if not (math.isfinite(loss) and typical_score < _LARGEST_SCORE):
        raise DivergedError(
            f"Training of {job.name} diverged. "
            f"Try a lower rate, such as model.rate={min(job.model.rate / 10, 0.01):g}."
        )


def _weight_decay(settings: ModelSettings, train: Sparse) -> float:
    """Return AdamW's weight decay, which is stronger the fewer items a user has on average."""
    return settings.decay / math.sqrt(train.nnz / np.count_nonzero(row_sizes(train)))
