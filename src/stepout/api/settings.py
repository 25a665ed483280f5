"""A run's settings, from the files and overrides that it is given, and the run that it is like."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stepout.api.results import Run
from stepout.atomic import read_json
from stepout.data.archives import holds_data_set
from stepout.errors import SettingsError
from stepout.report import front
from stepout.runs.folder import Folder
from stepout.settings import extensions
from stepout.settings.compose import as_override, composed, flattened
from stepout.settings.extensions import is_import_path
from stepout.settings.points import BLEND, GIVEN, all_points, short_name
from stepout.settings.schema import WITHOUT_EFFECT, Settings, checked

_INPUTS = ("interactions", "links", "items", "valid", "test", "exclude", "path")
_PATHS = {*(f"dataset.{role}" for role in _INPUTS), "features.users", "features.items"}
_OF_THE_SOURCE = {f"dataset.{key}" for key in ("name", "reader", "files", "url", "downloads")}
_OF_THE_MACHINE = ("device", "runner.")
_BESIDE_THE_LISTS = (
    *(*WITHOUT_EFFECT, "dataset.", "split.", "evaluation.cutoffs"),
    *("alpha", "sweep", "repeats"),  # a refresh makes its one point, whatever these are
)
_GROUPS = ("model", "objective", "rerank")


@contextmanager
def as_overrides(overrides: Iterable[str], keywords: dict[str, Any]) -> Iterator[list[str]]:
    """Yield all the settings as `key=value`. Within the block, a user's class has a name."""
    values = flattened(keywords)
    own = {key: extensions.register(value) for key, value in values.items() if callable(value)}
    words = [overrides] if isinstance(overrides, str) else list(overrides)
    try:
        yield words + [as_override(key, value) for key, value in (values | own).items()]
    finally:
        for name in own.values():
            extensions.registered.pop(name, None)


def settings_for(paths: dict[str, Path], overrides: list[str], last: Run | None) -> Settings:
    paths = dict(paths)
    if "interactions" in paths:
        if any(
            override.startswith("dataset=") for override in overrides if override != "dataset=files"
        ):
            raise SettingsError("Give either your own interactions or a named dataset, not both.")
        if holds_data_set(paths["interactions"]):
            paths["path"] = paths.pop("interactions")
        overrides = [f"dataset={'yelp_open' if 'path' in paths else 'files'}", *overrides]
    if "candidates" in paths:
        # Another system's order is its owner's to change, so the blend is asked for by name.
        overrides = ["blend=false", *overrides]
    values = composed(overrides) if last is None else _like(last, overrides)
    own_files = values["dataset"]["reader"] == "files"
    if unusable := [role for role in paths if role not in ("path", "exclude") and not own_files]:
        raise SettingsError(
            f"A table of {unusable[0]} goes with a table of interactions, "
            f"not with the data set {values['dataset']['name']}."
        )
    values["dataset"] |= paths
    settings = checked(values)
    all_points(settings)  # refuses a name that is no point
    if last is not None:
        _require_same_inputs(settings, last)
    return settings


def _like(last: Run, overrides: list[str]) -> dict[str, Any]:
    """Return the last run's settings, cut down to its chosen point, without its files."""
    was = last.settings
    if GIVEN in last.front["model"]:
        raise SettingsError(
            f"{last.path} re-ranked another system's lists, and has no model to train."
        )
    given = {override.partition("=")[2] for override in overrides}
    for part in (was["model"], was["objective"], was["rerank"], was["rerank"]["model"]):
        if is_import_path(name := part["name"]) and name not in given:
            raise SettingsError(
                f"{last.path} was run with {name}, and a run folder is never trusted to name code. "
                "Name it in this run's settings too."
            )
    groups = [f"{group}={was[group]['name']}" for group in _GROUPS]
    for override in overrides:
        if (group := override.partition("=")[0]) in _GROUPS and override not in groups:
            raise SettingsError(
                f"--like keeps the last run's {group}={was[group]['name']}. "
                f"For {override}, start afresh without --like."
            )
    groups.append(f"model@rerank.model={was['rerank']['model']['name']}")
    if not any(override.startswith("dataset=") for override in overrides):
        groups.append(f"dataset={was['dataset']['name']}")
    return composed([*groups, *overrides], inherited=_inherited(last))


def _inherited(last: Run) -> dict[str, Any]:
    """Return by dotted key the settings that a refresh takes over, with those that were picked."""
    was, summary, folder = last.settings, last.summary, Folder(last.path)
    point = next(p for p in front.points(last.front) if p.name == summary["chosen"])
    dropped: tuple[str, ...] = _OF_THE_MACHINE
    if was["rerank"]["model"]["name"] == was["model"]["name"]:
        dropped += ("rerank.model.",)  # `model` is re-ranked itself
    # A run from before these settings did without them.
    kept = {"blend": False, "half_life": None, "confidence": 0.0} | {
        key: value
        for key, value in flattened(was).items()
        if key not in _PATHS | _OF_THE_SOURCE and not key.startswith(dropped)
    }
    kept |= {"alpha": point.alpha, "sweep": [], "only": point.name, "repeats": 1}
    # A served cap is rounded down to whole users, so it would sink if it were taken each time.
    cap = read_json(folder.serving)["cap"]
    kept |= {"choose.point": None, "rerank.cap": cap and (was["rerank"]["cap"] or cap)}
    choice = read_json(folder.choice)
    source = choice["point"]["model"] if point.model == BLEND else point.model
    setting = "model" if source == short_name(was["model"]["name"]) else "rerank.model"
    picked = flattened({setting: choice["picked"]})
    picked |= {"train.max_epochs": choice["epochs"], "train.early_stopping": False}
    if "baselines" in summary:
        picked |= read_json(folder.weighting)
    return kept | picked


def changed_settings(settings: Settings, last: Run) -> list[str]:
    """List the settings of a refresh that differ from the last run's, and shape what is served."""
    now = flattened(settings.values())
    return [
        key
        for key, value in _inherited(last).items()
        if now.get(key, value) != value and not key.startswith(_BESIDE_THE_LISTS)
    ]


def _require_same_inputs(settings: Settings, last: Run) -> None:
    """A forgotten file would silently change the model, or serve what must not be served."""
    was, now = flattened(last.settings), settings.paths()
    for key in ("dataset.links", "dataset.exclude", "features.users", "features.items"):
        if was.get(key) is not None and key not in now:
            raise SettingsError(
                f"{last.path} was run with {key}, and this run has none. "
                "Give this week's, or start afresh without --like."
            )
