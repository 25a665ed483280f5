"""run.json: a finished run's format version, full settings and the digests of its results."""

from typing import Any

from stepout import __version__
from stepout.atomic import read_json, write_json
from stepout.errors import DamagedFileError, RunFolderError
from stepout.runs.folder import Folder

FORMAT_VERSION = 2


def write_manifest(folder: Folder, settings: dict[str, Any], files: dict[str, str]) -> None:
    content = {"format_version": FORMAT_VERSION, "stepout": __version__, "settings": settings}
    write_json(folder.manifest, content | {"files": files})


def read_manifest(folder: Folder) -> dict[str, Any]:
    try:
        content = read_json(folder.manifest)
        newer, writer = content["format_version"] > FORMAT_VERSION, content["stepout"]
    except (FileNotFoundError, NotADirectoryError, DamagedFileError, KeyError, TypeError) as error:
        # Another program's run.json has no files of a run beside it.
        if isinstance(error, DamagedFileError) and folder.clean_facts.exists():
            raise
        raise RunFolderError(
            f"{folder.root} is not a finished run: it has no run.json of stepout's."
        ) from error
    if newer:
        raise RunFolderError(
            f"{folder.root} has format version {content['format_version']}, from a newer stepout "
            f"({writer}). This one reads up to version {FORMAT_VERSION}: upgrade stepout."
        )
    return dict(content)
