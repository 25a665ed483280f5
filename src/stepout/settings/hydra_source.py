"""A source of Hydra's configs in which `model=my_package.MyModel` is a choice like any other."""

from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf

from stepout.settings import extensions


class ImportPathSource(ConfigSource):
    @staticmethod
    def scheme() -> str:
        return "import"

    def is_config(self, config_path: str) -> bool:
        group, _, name = config_path.removesuffix(".yaml").partition("/")
        return group in ("model", "objective", "rerank") and extensions.is_import_path(name)

    def load_config(self, config_path: str) -> ConfigResult:
        group, _, name = config_path.removesuffix(".yaml").partition("/")
        config = OmegaConf.create(extensions.defaults(group, name))
        return ConfigResult(self.provider, f"{self.scheme()}://", config, {"package": None})

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return False

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return []
