"""Which settings a refresh (`--like`) takes over from the last run."""

from typing import Any

from stepout.api.results import Run
from stepout.atomic import read_json
from stepout.errors import SettingsError
from stepout.report import front
from stepout.runs.folder import Folder
from stepout.settings.compose import flattened
from stepout.settings.extensions import is_import_path
from stepout.settings.points import BLEND, GIVEN, short_name
from stepout.settings.schema import WITHOUT_EFFECT, Settings

_INPUTS = ("interactions", "links", "items", "valid", "test", "exclude", "path")
_PATHS = {*(f"dataset.{role}" for role in _INPUTS), "features.users", "features.items"}
_DATA_SOURCE_SETTINGS = {
    f"dataset.{key}" for key in ("name", "reader", "files", "url", "downloads")
}
_MACHINE_SETTINGS = ("device", "runner.")
_NOT_SHAPING_LISTS = (
    *(*WITHOUT_EFFECT, "dataset.", "split.", "evaluation.cutoffs"),
    *("alpha", "sweep", "repeats"),  # a refresh makes its one point, whatever these are
)
_GROUPS = ("model", "objective", "rerank")


def with_last_groups(last: Run, overrides: list[str]) -> list[str]:
    """Put the last run's choices of Hydra's groups before the overrides, which may not differ."""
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
    return [*groups, *overrides]


def inherited_values(last: Run) -> dict[str, Any]:
    """Return by dotted key the settings that a refresh takes over, with those that were picked."""
    was, summary, folder = last.settings, last.summary, Folder(last.path)
    point = next(p for p in front.points(last.front) if p.name == summary["chosen"])
    dropped: tuple[str, ...] = _MACHINE_SETTINGS
    if was["rerank"]["model"]["name"] == was["model"]["name"]:
        dropped += ("rerank.model.",)  # `model` is re-ranked itself
    # A run from before these settings did without them.
    kept = {"blend": False, "half_life": None, "confidence": 0.0} | {
        key: value
        for key, value in flattened(was).items()
        if key not in _PATHS | _DATA_SOURCE_SETTINGS and not key.startswith(dropped)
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
        for key, value in inherited_values(last).items()
        if now.get(key, value) != value and not key.startswith(_NOT_SHAPING_LISTS)
    ]


def require_same_inputs(settings: Settings, last: Run) -> None:
    """Refuse a forgotten file, which would change the model or serve what must not be served."""
    was, now = flattened(last.settings), settings.paths()
    for key in ("dataset.links", "dataset.exclude", "features.users", "features.items"):
        if was.get(key) is not None and key not in now:
            raise SettingsError(
                f"{last.path} was run with {key}, and this run has none. "
                "Give this week's, or start afresh without --like."
            )
