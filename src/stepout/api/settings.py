"""A run's settings, from the files and overrides that it is given, and the run that it is like."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stepout.api.refreshing import inherited_values, require_same_inputs, with_last_groups
from stepout.api.results import Run
from stepout.data.archives import holds_data_set
from stepout.errors import SettingsError
from stepout.settings import extensions
from stepout.settings.compose import as_override, composed, flattened
from stepout.settings.points import all_points
from stepout.settings.schema import Settings, checked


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
    """Return checked settings, given the tables' paths by role, and perhaps a run to refresh."""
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
    if last is None:
        values = composed(overrides)
    else:
        values = composed(with_last_groups(last, overrides), inherited=inherited_values(last))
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
        require_same_inputs(settings, last)
    return settings
