"""From `key=value` overrides to checked settings, through Hydra and conf/."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from stepout.errors import SettingsError
from stepout.settings.extensions import with_defaults
from stepout.settings.hydra_source import ImportPathSource


def composed(
    overrides: Iterable[str] = (), inherited: dict[str, Any] | None = None, conf: Path | None = None
) -> dict[str, Any]:
    """Return the settings' values, not yet checked.

    Those in `inherited`, by dotted key, take the place of the defaults, and yield to the overrides.
    `conf` is a folder to read instead of the package's own conf/.
    """
    overrides = list(map(quoted, overrides))
    Plugins.instance().register(ImportPathSource)
    # The caller may be a Hydra application itself.
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with (
            initialize_config_dir(str(conf.absolute()), version_base=None)
            if conf
            else initialize_config_module("stepout.conf", version_base=None)
        ):
            root = compose("config", overrides)
        parsed = OverridesParser.create().parse_overrides(overrides)
        given = flattened({override.key_or_group: override.value() for override in parsed})
        values = with_defaults(plain_values(root))
        for key in (inherited or {}).keys() & flattened(values).keys() - given.keys():
            *sections, name = key.split(".")
            reduce(getitem, sections, values)[name] = (inherited or {})[key]
        return values
    except (HydraException, OmegaConfBaseException) as error:
        raise SettingsError(_explained(error, overrides)) from error
    finally:
        GlobalHydra.instance().hydra = outer


def plain_values(root: DictConfig) -> dict[str, Any]:
    settings = OmegaConf.masked_copy(root, [str(key) for key in root if key != "derived"])
    values: Any = OmegaConf.to_container(settings, resolve=True)
    return dict(values)


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn nested dictionaries into one, with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, dict)
        flat |= flattened(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat


def key_of(override: str) -> str:
    """Return the dotted key of `key=value`, without Hydra's leading plus signs."""
    return override.partition("=")[0].lstrip("+")


def as_override(key: str, value: object) -> str:
    if isinstance(value, list | tuple):
        return f"{key}=[{','.join(map(str, value))}]"
    return f"{key}={'null' if value is None else value}"


def quoted(override: str) -> str:
    """Quote a value with accents, commas or brackets, which paths have and Hydra refuses bare."""
    key, equals, value = override.partition("=")
    if not equals:
        raise SettingsError(f"A setting is written key=value, and {override!r} is not.")
    if re.fullmatch(r"""[\w./+-]*|\[.*\]|\{.*\}|'.*'|".*\"""", value, re.ASCII):
        return override
    escaped = re.sub(r"(\\*)('|\$\{|$)", lambda m: m[1] * 2 + ("\\" + m[2] if m[2] else ""), value)
    return f"{key}='{escaped}'"


def _explained(error: Exception, overrides: list[str]) -> str:
    first_line = str(error).strip().partition("\n")[0]
    if isinstance(error, MissingConfigException) and error.options:
        return f"There is no {error.missing_cfg_file}. Choose from: {', '.join(error.options)}."
    if unknown := re.match(r"Could not override '(.+?)'", first_line):
        close = get_close_matches(unknown[1], flattened(composed()), n=1)
        if close == [unknown[1]]:
            return (
                f"{unknown[1]} does not go with the model, data set or experiment that is chosen."
            )
        return f"No such setting: {unknown[1]}." + (f" Did you mean {close[0]}?" if close else "")
    return f"Could not read the settings {' '.join(overrides)}: {first_line}"
