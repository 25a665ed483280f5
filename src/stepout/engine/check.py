"""Refuse what cannot run, and fingerprint the user's files, so that an edit to one is noticed."""

from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

from stepout import digests
from stepout.atomic import replacing, write_json
from stepout.data.archives import locate
from stepout.data.limits import check_size
from stepout.errors import InputError, SettingsError
from stepout.runs.folder import Folder
from stepout.settings import extensions
from stepout.settings.schema import Settings


def run(settings: Settings, folder: Folder) -> None:
    _require_device_and_runner(settings)
    for key, model in (("model", settings.model), ("rerank.model", settings.rerank.model)):
        if extensions.is_import_path(model.name):
            extensions.require_types(key, dict(model))
    given = input_files(settings)
    found = {key: _digest(key, path) for key, path in given.items()}
    features = {key: found.pop(key) for key in given if key.startswith("features.")}
    write_json(folder.inputs, found)
    write_json(folder.feature_inputs, features)
    # Only `--like` fills these two. An empty archive is an .npz file without arrays.
    write_json(folder.inherited, {})
    with replacing(folder.inherited_arrays) as scratch:
        ZipFile(scratch, "w").close()
    for key, names in _code_named(settings).items():
        own = {name: extensions.digest(name) for name in names if extensions.is_import_path(name)}
        # A model may be a bare name in params.yaml, behind which DVC would not see a change.
        model_settings = key != "rerank" and settings.some_values(key)
        write_json(folder.code(key), digests.of_values(own, model_settings))


def _code_named(settings: Settings) -> dict[str, list[str]]:
    """Return the settings' values that may be import paths, by the setting that they shape."""
    return {
        "model": [settings.model.name, settings.objective.name],
        "rerank.model": [settings.rerank.model.name],
        "rerank": [settings.rerank.name],
    }


def own_code(settings: Settings) -> set[str]:
    """Return the import paths of the user's models, objectives and goals."""
    names = {name for names in _code_named(settings).values() for name in names}
    return set(filter(extensions.is_import_path, names))


def input_files(settings: Settings) -> dict[str, Path]:
    """Return the user's files that a run reads, by their setting or their name in the data set."""
    dataset = settings.dataset
    given = {key: path for key, path in settings.paths().items() if key != "dataset.path"}
    if dataset.path is not None:
        place = locate(dataset.path, dataset.files)
        present = {name: place / name for name in dataset.files if (place / name).is_file()}
        given |= present or {"dataset.path": place}
    return given


def _require_device_and_runner(settings: Settings) -> None:
    if settings.device == "cuda":
        from stepout.machine import device

        device(settings.device)
    if settings.runner.name == "dask" and find_spec("distributed") is None:
        raise SettingsError(
            "runner=dask needs Dask: install stepout with its extra, as in '.[dask]'."
        )


def _digest(key: str, path: Path) -> str:
    if path.is_fifo():
        raise InputError(
            f"{path} is a pipe, and the setting {key} needs a file that can be read again. "
            "Save it as a file first."
        )
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem} ({key}).")
    check_size(str(path), path.stat().st_size, path.stat().st_size)
    return digests.of_file(path)
