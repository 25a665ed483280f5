"""The class of each model that the settings can name."""

from typing import Any

from stepout.models.base import Model
from stepout.models.diffnet import DiffNet
from stepout.models.joint import Joint
from stepout.models.pinsage import PinSage
from stepout.models.svdpp import Svdpp
from stepout.settings import extensions

_MODELS = {"diffnet": DiffNet, "joint": Joint, "pinsage": PinSage, "svdpp": Svdpp}


def model_class(name: str) -> type[Model]:
    """Return one of ours by its name, or a user's by its import path."""
    found: type[Model] = _MODELS.get(name) or extensions.load(name)
    return found


def search_space(name: str) -> dict[str, tuple[Any, ...]]:
    """Return the values to search for each setting, as the model and its bases declare them."""
    space: dict[str, tuple[Any, ...]] = {}
    for parent in model_class(name).__mro__[::-1]:
        space |= vars(parent).get("search_space", {})
    return {key: tuple(values) for key, values in space.items() if len(values)}
