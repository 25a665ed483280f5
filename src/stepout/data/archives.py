"""Taking a data set's files out of a zip or tar archive."""

import tarfile
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from typing import IO

from stepout.atomic import replacing
from stepout.data.limits import check_size
from stepout.errors import InputError
from stepout.progress import reading


def unpack(archive: Path, names: Collection[str], folder: Path) -> None:
    """Write the members with these base names into `folder`.

    A member's own path is never used, so an archive cannot write anywhere else.
    """
    try:
        for name, size, member in _members(archive):
            if (base := PurePosixPath(name).name) in names:
                check_size(f"{base} in {archive}", size, packed=archive.stat().st_size)
                with replacing(folder / base) as scratch, scratch.open("wb") as out:
                    copyfileobj(member, out)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise InputError(f"{archive} is neither a folder nor a whole zip or tar file.") from error


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    with reading(archive, "unpacking") as file:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(file) as zipped:
                for entry in zipped.infolist():
                    with zipped.open(entry) as member:
                        yield entry.filename, entry.file_size, member
        else:
            with tarfile.open(fileobj=file) as tar:
                for info in tar:
                    if info.isfile() and (content := tar.extractfile(info)):
                        yield info.name, info.size, content
