"""The training loop."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from time import perf_counter

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from stepout.arrays import Floats, Sparse
from stepout.data.network import Network, row_sizes
from stepout.errors import DivergedError
from stepout.kernels.layout import Spare, recycling
from stepout.metrics.uncertainty import clearly_above
from stepout.models.base import model_class
from stepout.models.primitives import Backend
from stepout.models.vectors import Vectors
from stepout.progress import progress
from stepout.seeds import stream
from stepout.settings.schema import ModelSettings, TrainSettings
from stepout.training.batches import Batches
from stepout.training.objectives import Weights
from stepout.training.optimiser import AdamW
from stepout.training.popularity import pick_weight, with_popularity
from stepout.training.validation import Validation

# A sigmoid is flat long before this, so the loss stays finite while the model learns nothing.
_LARGEST_SCORE = 1e4
_USUAL_WEIGHT = 0.6


@dataclass(frozen=True)
class Job:
    """One model to train."""

    name: str
    network: Network
    weights: Weights
    model: ModelSettings
    train: TrainSettings
    seed: int
    backend: Backend


@dataclass
class Fit:
    vectors: Vectors
    epochs: int
    """After which these vectors stood. Training may have gone on for longer."""
    picked: dict[str, float]
    """The value of each of the model's settings that validation decided."""
    result: Floats
    """Per user, on validation."""
    losses: list[float]
    """Per positive, for each epoch run."""
    checks: dict[int, float]
    """Sampled NDCG on validation, by epoch."""
    validation_seconds: float


def fit(job: Job, validation: Validation) -> Fit:
    """Train until validation has not improved for a while.

    The last checkpoint that is not clearly below the best is kept: the best one is largely luck on
    a small validation part, and an under-trained model's λ₁ is mostly noise.
    """
    settings, train = job.train, job.network.interactions
    patience = job.model.patience if settings.early_stopping else None
    losses, checks, seconds = [], {}, 0.0
    best: Floats | None = None
    best_epoch, weight = 0, job.model.popularity
    usual = default_popularity_weight(job.model.name)
    meanwhile = usual if weight == "auto" else weight
    for epoch, (loss, vectors) in enumerate(epochs(job, settings.max_epochs), 1):
        losses.append(loss)
        if epoch % job.model.check_every and epoch < settings.max_epochs:
            continue
        started = perf_counter()
        result = validation(with_popularity(vectors, train, meanwhile))
        seconds += perf_counter() - started
        checks[epoch] = float(result.mean())
        if best is None or result.mean() > best.mean():
            best, best_epoch = result, epoch
        if patience is None or not clearly_above(best, result, errors=1):
            kept, kept_epoch = vectors, epoch
        if patience is not None and epoch >= max(job.model.min_epochs, best_epoch + patience):
            break
    started = perf_counter()
    if weight == "auto":
        weight = pick_weight(kept, train, validation, usual)
    vectors = with_popularity(kept, train, weight)
    result = validation(vectors)
    seconds += perf_counter() - started
    return Fit(vectors, kept_epoch, {"popularity": weight}, result, losses, checks, seconds)


def default_popularity_weight(model: str) -> float:
    """Negatives drawn by popularity take it out of the scores, and the term puts it back."""
    return _USUAL_WEIGHT * model_class(model).negatives_by_popularity


def refit(job: Job, n_epochs: int, picked: dict[str, float]) -> Vectors:
    """Train without validation, as an earlier `fit` found best."""
    job = replace(job, model=job.model.model_copy(update=picked))
    _, vectors = next(islice(epochs(job, n_epochs), n_epochs - 1, None))
    return with_popularity(vectors, job.network.interactions, picked["popularity"])


def epochs(job: Job, count: int) -> Iterator[tuple[float, Vectors]]:
    """After each epoch, its mean loss and a moving average of the model's vectors."""
    train, backend = job.network.interactions, job.backend
    spare: Spare = {}
    torch.manual_seed(int(stream(job.seed, "dropout").integers(2**63)))
    with backend.threads(), threadpool_limits(1, "blas"), recycling(spare):
        model = model_class(job.model.name)(job.network, job.model, job.seed, backend)
    optimiser = AdamW(model.to(backend.device), backend, job.model.rate, _decay(job.model, train))
    rng, everyone = stream(job.seed, "batches"), np.arange(job.network.n_users)
    batches = Batches(train, job.weights, type(model), job.model)
    average: list[torch.Tensor] = []
    with progress(job.name, count, "epoch") as bar:
        for _ in range(count):
            with backend.threads(), recycling(spare):
                model.train()
                total = torch.zeros((), device=backend.device)
                for batch in batches.epoch(rng, backend):
                    loss = model.loss(batch)
                    optimiser.step(loss)
                    total += loss.detach()
                with torch.no_grad():
                    now = model.eval()(everyone)
                    share = job.model.averaging if average else 0
                    average = [
                        new.lerp(old, share) for new, old in zip(now, average or now, strict=True)
                    ]
            mean_loss = total.item() / train.nnz
            _require_sound(job, mean_loss, average)
            bar.set_postfix(loss=f"{mean_loss:.4f}", refresh=False)
            bar.update()
            yield mean_loss, Vectors(*(side.cpu().numpy() for side in average))


def _require_sound(job: Job, loss: float, sides: list[torch.Tensor]) -> None:
    typical_score = math.prod(side.norm().item() / len(side) ** 0.5 for side in sides)
    if not (math.isfinite(loss) and typical_score < _LARGEST_SCORE):
        raise DivergedError(
            f"Training of {job.name} diverged. "
            f"Try a lower rate, such as model.rate={min(job.model.rate / 10, 0.01):g}."
        )


def _decay(settings: ModelSettings, train: Sparse) -> float:
    """The fewer items a user has, the more a model needs holding back."""
    return settings.decay / math.sqrt(train.nnz / np.count_nonzero(row_sizes(train)))
