"""The training loop."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from itertools import islice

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


class Training:
    """A training runs until validation has not improved for a while, and can pause on the way.

    The last checkpoint that is not clearly below the best is kept: the best one is largely luck on
    a small validation part, and an under-trained model's λ₁ is mostly noise.
    """

    def __init__(self, job: Job, validation: Validation, pool: BufferPool | None = None) -> None:
        self.job, self.validation = job, validation
        self.losses: list[float] = []
        self.checks: dict[int, float] = {}
        self._epochs = epochs(job, job.train.max_epochs, pool)
        self._best_epoch, self._has_ended = 0, False

    def until(self, epoch: int) -> Vectors:
        """Train on to this epoch, or to the end if that comes first. Return the latest vectors."""
        while len(self.losses) < epoch and not self._has_ended:
            loss, self._latest = next(self._epochs)
            self.losses.append(loss)
            self._has_ended = len(self.losses) == self.job.train.max_epochs
            if self._has_ended or len(self.losses) % self.job.model.check_every == 0:
                self._check(len(self.losses))
        return self._latest

    def finish(self, report: Callable[[int, float], None] | None = None) -> Fit:
        """Train to the end. `report` is told each check's epoch and NDCG, and may raise."""
        while not self._has_ended:
            self.until(epoch := len(self.losses) + 1)
            if report is not None and epoch in self.checks:
                report(epoch, self.checks[epoch])
        self._epochs.close()
        train, weight = self.job.network.interactions, self.job.model.popularity
        if weight == "auto":
            weight = pick_popularity_weight(self._kept, train, self.validation, self.popularity)
        vectors = with_popularity(self._kept, train, weight)
        picked, user_ndcg = {"popularity": weight}, self.validation(vectors)
        return Fit(vectors, self._kept_epoch, picked, user_ndcg, self.losses, self.checks)

    @property
    def popularity(self) -> float:
        """Return the weight of the popularity term in the checks."""
        model = self.job.model
        given = model.popularity
        return default_popularity_weight(model.name) if given == "auto" else given

    def _check(self, epoch: int) -> None:
        model, stops_early = self.job.model, self.job.train.early_stopping
        train = self.job.network.interactions
        user_ndcg = self.validation(with_popularity(self._latest, train, self.popularity))
        self.checks[epoch] = float(user_ndcg.mean())
        if not self._best_epoch or self.checks[epoch] > self.checks[self._best_epoch]:
            self._best, self._best_epoch = user_ndcg, epoch
        if not stops_early or not clearly_above(self._best, user_ndcg, errors=1):
            self._kept, self._kept_epoch = self._latest, epoch
        if stops_early and epoch >= max(model.min_epochs, self._best_epoch + model.patience):
            self._has_ended = True


def fit(job: Job, validation: Validation) -> Fit:
    """Train to the end, without a pause."""
    return Training(job, validation).finish()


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


def epochs(
    job: Job, count: int, pool: BufferPool | None = None
) -> Generator[tuple[float, Vectors], None, None]:
    """Train, and yield after each epoch its mean loss and a moving average of the vectors.

    Trainings that take turns can share a `pool`, so that a paused one holds no spare buffers.
    """
    train, backend = job.network.interactions, job.backend
    pool = {} if pool is None else pool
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
            # torch's generator belongs to the process, and another training may use it meanwhile.
            random_state = torch.get_rng_state()
            yield mean_loss, Vectors(*(matrix.cpu().numpy() for matrix in average))
            torch.set_rng_state(random_state)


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
