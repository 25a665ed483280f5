"""Users' own models, objectives and goals, which the settings name by import path.

Only composing settings and running steps import them. Opening a run folder never does.
"""

import importlib
import inspect
import os
import re
import sys
from importlib.resources import files
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

from stepout import digests
from stepout.errors import SettingsError
from stepout.settings.points import short_name
from stepout.source_code import source_digest, source_files

IMPORT_PATH = r"^[^\W\d]\w*(\.[^\W\d]\w*)+$"
_BASES = {"model": "stepout.models.base.Model", "rerank": "stepout.ranking.goals.Goal"}
_KINDS = {bool: "true or false", int: "a number", float: "a number", str: "text", list: "a list"}

registered: dict[str, Any] = {}
"""These objects were passed in. One from a notebook or a script cannot be imported."""
_imported_at: dict[str, str] = {}
"""Each module that `load` has imported has here the digest that its code had then."""


def is_import_path(name: object) -> bool:
    return isinstance(name, str) and re.match(IMPORT_PATH, name) is not None


def built_in(group: str, name: str) -> dict[str, Any] | None:
    """Return the values in conf/GROUP/NAME.yaml, if there is such a file."""
    file = files("stepout.conf") / group / f"{name}.yaml"
    return dict(yaml.safe_load(file.read_bytes())) if file.is_file() else None


def register(thing: Any) -> str:
    """Return the name under which the settings can refer to this class or function."""
    if not (inspect.isclass(thing) or inspect.isroutine(thing)):
        raise SettingsError(
            f"A setting takes a class or a function itself, not a {type(thing).__name__} object."
        )
    name = re.sub(r"[^\w.]", "_", f"{thing.__module__}.{thing.__qualname__}")
    registered[name] = thing
    return name


def load(name: str) -> Any:
    """Return what an import path names. A module that was edited since is imported afresh."""
    if name in registered:
        return registered[name]
    module_name, _, attribute = name.rpartition(".")
    # A command does not look in the current folder by itself, and DVC may run it in a copy.
    for folder in (str(Path.cwd()), os.environ.get("DVC_ROOT")):
        if folder and folder not in sys.path:
            sys.path.append(folder)
    _forget_if_edited(module_name)
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(module_name)
        _imported_at[module_name] = _digest(module)
        return getattr(module, attribute)
    except (ImportError, AttributeError) as error:
        raise SettingsError(
            f"Could not import {name}: {error}. It must be installed, or in the current folder."
        ) from error


def _forget_if_edited(module_name: str) -> None:
    """Drop a module that `load` imported, and the user's others that it runs, after an edit."""
    module, digest_then = sys.modules.get(module_name), _imported_at.get(module_name)
    if module is None or digest_then is None or digest_then == _digest(module):
        return
    for stale in _own_modules(module):
        del sys.modules[stale.__name__]
        # Python dates its bytecode to the second, which a quick edit escapes.
        Path(cache_from_source(str(stale.__file__))).unlink(missing_ok=True)


def defaults(group: str, name: str) -> dict[str, Any]:
    """Return the settings of a user's `model`, `objective` or `rerank`, as conf/ does of ours."""
    thing, base = load(name), _BASES.get(group)
    classes = getattr(thing, "__mro__", ())[::-1]
    if not callable(thing) or (
        base and base not in (f"{c.__module__}.{c.__name__}" for c in classes)
    ):
        raise SettingsError(
            f"{group}={name} must be a {f'subclass of {base}' if base else 'function'}."
        )
    values: dict[str, Any] = {}
    if group == "rerank":
        goals = dict.fromkeys(built_in_goals(), 0.0) | {short_name(name): 1.0}
        values = {"defaults": ["balanced", "_self_"], "goals": goals}
    elif group == "model":
        for parent in classes:
            values |= _own_defaults(parent)
    return values | {"name": name}


def _own_defaults(model: type) -> dict[str, Any]:
    """Return the settings that this very class adds. Those of our models are in conf/."""
    ours = built_in("model", model.__module__.removeprefix("stepout.models."))
    return ours or dict(vars(model).get("defaults", {}))


def require_types(setting: str, model: dict[str, Any]) -> None:
    """Refuse a value of a user's model that is of another kind than its default.

    Any setting may be null or `auto`, and one whose default is either may be anything.
    """
    for key, default in defaults("model", model["name"]).items():
        value, wanted = model.get(key), _kind(default)
        if wanted and _kind(value) not in (None, wanted):
            raise SettingsError(
                f"Bad setting {setting}.{key}={value!r}: It should be {wanted}, "
                f"as its default {default!r} is."
            )


def _kind(value: object) -> str | None:
    found = (name for kind, name in _KINDS.items() if isinstance(value, kind))
    return None if value == "auto" else next(found, None)


def built_in_goals() -> list[str]:
    """Return the names of the goals that conf/ gives a weight."""
    return list((built_in("rerank", "balanced") or {})["goals"])


def with_defaults(values: dict[str, Any]) -> dict[str, Any]:
    """Fill in the settings of a user's model that `rerank.model` only names."""
    if not is_import_path(name := values["rerank"]["model"]):
        return values
    model = values["model"] if name == values["model"]["name"] else defaults("model", name)
    return values | {"rerank": values["rerank"] | {"model": dict(model)}}


def digest(name: str) -> str:
    """Return a digest that changes with the code that an import path names."""
    thing = load(name)
    module = sys.modules.get(thing.__module__)
    if module is None or _root(module) is None or "<" in thing.__qualname__:
        # No file tells all about a notebook's class, or about one that a function made.
        return digests.of_values(pickled(name).hex())
    # The file may have been edited after the class was imported.
    members = [thing, *vars(thing).values()]
    codes = [member.__code__ for member in members if inspect.isfunction(member)]
    plain = [[c for c in code.co_consts if isinstance(c, str | int | float)] for code in codes]
    return digests.of_values(_digest(module), plain, [(c.co_code.hex(), c.co_names) for c in codes])


def pickled(name: str) -> bytes:
    """Pickle what an import path names, with the user's code, for a worker that lacks it."""
    import cloudpickle

    thing = load(name)
    module = sys.modules.get(thing.__module__)
    modules = _own_modules(module) if module else []
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(thing))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _root(module: ModuleType) -> tuple[str, Path] | None:
    """Return a module's name as a file, and the folder in which that name starts."""
    file = Path(getattr(module, "__file__", None) or "").absolute()
    if file.suffix != ".py" or not file.is_file():
        return None
    name = module.__spec__.name if module.__spec__ else file.stem
    root = file.parents[name.count(".") + (file.name == "__init__.py")]
    return (name, root) if file in source_files(name, [root]) else None


def _digest(module: ModuleType) -> str:
    return source_digest(place[0], [place[1]]) if (place := _root(module)) else ""


def _own_modules(module: ModuleType) -> list[ModuleType]:
    """List the imported modules of the user's that this one runs."""
    place = _root(module)
    paths = {str(path) for path in source_files(place[0], [place[1]])} if place else set()
    others = (m for name, m in list(sys.modules.items()) if not name.startswith("stepout."))
    return [m for m in others if getattr(m, "__dict__", {}).get("__file__") in paths]
