"""Proposing a model's settings, and pruning weak trials, with Optuna.

Optuna keeps nothing here: each study is rebuilt from the finished trials. So a search that was
killed goes on as if it had not been, and a worker needs no database.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, product
from typing import Any, Literal

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import TrialState, create_trial

from stepout.seeds import stream

Space = dict[str, tuple[Any, ...]]
"""A space holds the values to try for each setting."""

# Each of them costs a training, so the sampler starts to learn sooner than Optuna's default of 10.
_RANDOM_TRIALS = 6
_UNPRUNED_TRIALS = 2
_MOST_REPEATS = 20


@dataclass(frozen=True)
class Trial:
    """A trial is one training of the model, under one choice of settings."""

    number: int
    values: dict[str, Any]
    state: Literal["complete", "pruned", "diverged"]
    ndcg: float
    """This is the sampled NDCG on validation: for a pruned trial, that of its best check."""
    checks: list[tuple[int, float]]
    """Each check on validation has its epoch and its NDCG here."""


def propose(space: Space, done: Sequence[Trial], count: int, seed: int) -> list[dict[str, Any]]:
    """Return the values of up to `count` new trials. There are none once all have been tried."""
    # A default that is not among the declared values takes its place between them.
    space = {key: _with(values, done[0].values[key]) for key, values in space.items()}
    distributions = {key: _over_positions(values) for key, values in space.items()}
    tried = [{key: space[key].index(trial.values[key]) for key in space} for trial in done]
    sampler = optuna.samplers.TPESampler(
        n_startup_trials=_RANDOM_TRIALS,
        seed=int(stream(seed, f"trial {len(done)}").integers(2**32)),
    )
    with _study(sampler=sampler) as study:
        for trial, positions in zip(done, tried, strict=True):
            study.add_trial(_frozen(trial, params=positions, distributions=distributions))
        # Among so few values, the sampler may come back to the same ones again and again.
        suggested = (study.ask(distributions).params for _ in range(count * _MOST_REPEATS))
        grid = product(*(range(len(values)) for values in space.values()))
        in_order = (dict(zip(space, point, strict=True)) for point in grid)
        for positions in chain(suggested, in_order):
            if positions not in tried:
                tried.append(positions)
            if len(tried) == len(done) + count:
                break
    return [{key: space[key][positions[key]] for key in space} for positions in tried[len(done) :]]


@contextmanager
def pruning(done: Sequence[Trial], first_epoch: int) -> Iterator[Callable[[int, float], None]]:
    """Yield a function to tell of each check, which raises `optuna.TrialPruned` for a weak trial.

    From `first_epoch` on, a trial is weak if its best check is below the median of the complete
    trials at that epoch.
    """
    with _study(pruner=optuna.pruners.MedianPruner(_UNPRUNED_TRIALS, first_epoch)) as study:
        study.add_trials(_frozen(trial) for trial in done if trial.state == "complete")
        running = study.ask()

        def report(epoch: int, ndcg: float) -> None:
            running.report(ndcg, epoch)
            if running.should_prune():
                raise optuna.TrialPruned

        yield report


@contextmanager
def _study(**parts: Any) -> Iterator[optuna.Study]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield optuna.create_study(direction="maximize", **parts)
    finally:
        optuna.logging.set_verbosity(verbosity)


def _frozen(trial: Trial, **settings: Any) -> optuna.trial.FrozenTrial:
    state = TrialState.COMPLETE if trial.state == "complete" else TrialState.PRUNED
    return create_trial(
        state=state, value=trial.ndcg, intermediate_values=dict(trial.checks), **settings
    )


def _with(values: tuple[Any, ...], value: Any) -> tuple[Any, ...]:
    both = values if value in values else (*values, value)
    return tuple(sorted(both)) if _are_numbers(both) else both


def _over_positions(values: tuple[Any, ...]) -> BaseDistribution:
    """Neighbouring numbers do much alike, and other values have no order."""
    if _are_numbers(values):
        return IntDistribution(0, len(values) - 1)
    return CategoricalDistribution(range(len(values)))


def _are_numbers(values: tuple[Any, ...]) -> bool:
    return all(type(value) in (int, float) for value in values)
