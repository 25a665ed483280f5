"""The class of each model that the settings can name."""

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
