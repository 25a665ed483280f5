"""Searching a model's settings for those that are most accurate on validation."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from stepout.api.frames import Source, as_paths
from stepout.api.settings import as_overrides, settings_for
from stepout.atomic import replacing, write_json
from stepout.engine.tuning import Study, run_trials
from stepout.errors import DivergedError, SettingsError
from stepout.metrics.uncertainty import standard_error
from stepout.models.registry import search_space
from stepout.paths import expanded, temporary_folder
from stepout.report.text import aligned
from stepout.settings.compose import as_override, key_of, quoted
from stepout.settings.schema import WITHOUT_EFFECT, Settings, checked
from stepout.tracking.trials import log_trials
from stepout.training.search import Space, Trial

_DEFAULT_MODEL = "joint"
_ROWS_SHOWN = 5


@dataclass(frozen=True)
class Tuning:
    """This is the result of `tune`. Printed, it is the text with which `stepout tune` ends."""

    trials: pl.DataFrame
    """Each trial has a row, with its state, its validation `ndcg_sampled` and its values."""
    best: dict[str, Any]
    """The best trial has these values of the settings that were searched."""
    overrides: list[str]
    """With these, a run on the same tables trains, re-ranks and serves the best trial's model."""
    text: str

    def __str__(self) -> str:
        return self.text


def tune(
    interactions: "Source | None" = None,
    links: "Source | None" = None,
    *,
    trials: int = 30,
    out: str | PathLike[str] | None = None,
    items: "Source | None" = None,
    valid: "Source | None" = None,
    test: "Source | None" = None,
    overrides: Iterable[str] = (),
    **settings: Any,
) -> Tuning:
    """Search the settings of `model`, by default the joint model, and keep the trials in `out`.

    A setting of the model that you give is not searched. A call on the same `out` goes on until
    there are `trials` in all. The tables and the settings are given as in `run`.
    """
    if isinstance(trials, bool) or not isinstance(trials, int) or trials < 1:
        raise SettingsError(f"trials must be a whole number of at least 1, and {trials!r} is not.")
    tables = {"interactions": interactions, "links": links, "items": items}
    tables |= {"valid": valid, "test": test}
    folder = temporary_folder() if out is None else expanded(Path(out))
    with as_overrides(overrides, settings) as words, as_paths(tables) as paths:
        if any(key_of(word).startswith("rerank.model") for word in words):
            raise SettingsError("tune trains `model` alone, so set that and not rerank.model.")
        if "model" not in map(key_of, words):
            words.insert(0, f"model={_DEFAULT_MODEL}")
        wanted = settings_for(paths, words, None)
        study = run_trials(wanted, _space(wanted, words), trials, folder)

    table = pl.DataFrame(
        [
            {"trial": trial.number, "state": trial.state, "ndcg_sampled": trial.ndcg}
            | {key: str(v) if isinstance(v, list) else v for key, v in trial.values.items()}
            for trial in study.trials
        ],
        infer_schema_length=None,
    )
    with replacing(folder / "trials.csv") as scratch:
        table.write_csv(scratch)
    log_trials(wanted, study, folder / "trials.csv", home=Path())
    complete = [trial for trial in study.trials if trial.state == "complete"]
    if not complete:
        raise DivergedError("Every trial diverged. Try a lower rate, such as model.rate=0.001.")
    ranked = sorted(complete, key=lambda trial: -trial.ndcg)
    pasted = _overrides(wanted, words, ranked[0])
    write_json(folder / "best.json", {"trial": ranked[0].number, "overrides": pasted})
    commands = _commands(wanted, tables, pasted)
    text = "\n".join([*_table(ranked), "", _finding(study, ranked[0]), "", *commands])
    return Tuning(table, ranked[0].values, pasted, text)


def _space(settings: Settings, overrides: list[str]) -> Space:
    """Return the model's space without the settings that are given, and refuse a bad value."""
    name, given, values = settings.model.name, set(map(key_of, overrides)), settings.values()
    space = {key: found for key, found in search_space(name).items() if f"model.{key}" not in given}
    if not space:
        raise SettingsError(f"Nothing is left to search: each setting of {name} is given.")
    for key, found in space.items():
        if key not in values["model"]:
            raise SettingsError(f"{name} has {key} in its search_space, and not in its defaults.")
        for value in found:
            checked(values | {"model": values["model"] | {key: value}})
    return space


def _overrides(settings: Settings, given: list[str], best: Trial) -> list[str]:
    """Return the overrides of a run that serves the best trial's model.

    A run re-ranks and serves `rerank.model`, which is the tuned `model` once it has its name.
    """
    return [
        *["experiment=quick"] * ("experiment" not in map(key_of, given)),
        *(word for word in given if key_of(word).partition(".")[0] not in WITHOUT_EFFECT),
        f"rerank.model={settings.model.name}",
        *(as_override(f"model.{key}", value) for key, value in best.values.items()),
    ]


def _commands(
    settings: Settings, tables: dict[str, "Source | None"], overrides: list[str]
) -> list[str]:
    given = {role: table for role, table in tables.items() if table is not None}
    if not all(
        isinstance(table, str | PathLike) and expanded(table) in settings.paths().values()
        for table in given.values()
    ):
        return ["Run on the same tables with these settings:", f"  {shlex.join(overrides)}"]
    options = [word for role, table in given.items() for word in (f"--{role}", str(table))]
    data = [f"dataset={settings.dataset.name}"] * bool(given)
    data += [f"{key}={path}" for key, path in settings.paths().items()]
    for_dvc = {key_of(word): quoted(word) for word in (*data, *overrides)}.values()
    return [
        "To use it:",
        f"  stepout run {shlex.join([*options, '--out', 'RUN', *overrides])}",
        f"  dvc exp run {' '.join(f'-S {shlex.quote(word)}' for word in for_dvc)}",
    ]


def _table(ranked: list[Trial]) -> list[str]:
    rows = [["trial", "ndcg_sampled", *ranked[0].values, ""]]
    for place, trial in enumerate(ranked):
        if place < _ROWS_SHOWN or trial.number == 0:
            cells = [str(trial.number), f"{trial.ndcg:.4f}", *map(str, trial.values.values())]
            rows.append([*cells, "untuned" * (trial.number == 0)])
    return aligned(rows)


def _finding(study: Study, best: Trial) -> str:
    pruned = sum(trial.state == "pruned" for trial in study.trials)
    count = f"Of {len(study.trials)} trials, {pruned} were pruned."
    untuned = study.trials[0]
    if best.number == 0:
        return f"{count} None beats the untuned settings on validation."
    if not untuned.ndcg:
        return f"{count} The untuned settings diverged, or found no validation item."
    gains = (study.user_ndcg[best.number] - study.user_ndcg[0]) / untuned.ndcg
    return (
        f"{count} On validation, the best is {gains.mean():.1%} ahead of the untuned settings, "
        f"with a standard error of {standard_error(gains):.1%}. The best of many trials is partly "
        "lucky, so expect less on the test part."
    )
