"""The resolver behind `derived` in conf/config.yaml. DVC loads it before it composes."""

from omegaconf import DictConfig, OmegaConf

from params_file import PARAMS, derived, require_unedited
from stepout.errors import plain_failures
from stepout.settings.compose import plain_values
from stepout.settings.hydra_source import ImportPathSource  # noqa: F401  # Hydra looks for it here


def _derived(*, _root_: DictConfig) -> DictConfig:
    with plain_failures():
        if PARAMS.exists():
            require_unedited()  # DVC is about to overwrite it
        return OmegaConf.create(derived(plain_values(_root_)))


OmegaConf.register_new_resolver("stepout_derived", _derived, replace=True)
