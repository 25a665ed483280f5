"""Files inside gzip, zip and tar archives."""

import gzip
import tarfile
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from typing import IO, cast

from stepout.atomic import replacing
from stepout.data.limits import check_size
from stepout.errors import InputError
from stepout.progress import reading

_TAR = (".tar", ".tar.gz", ".tgz")
_DOCUMENTS = ("*.pdf", "*.md", "readme*", "license*", "licence*")


def ending(path: Path) -> str:
    """Return the ending that tells a table's format, looking through .gz and .zip."""
    name = path.name
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            name = _only_table(path, archive).filename
    return Path(name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_table(path: Path, verb: str) -> Iterator[IO[bytes]]:
    """Open a table's bytes. A .gz file, or a .zip of one table, is unpacked as it is read."""
    size = path.stat().st_size
    with reading(path, verb) as opened:
        file, name = cast(IO[bytes], opened), path.name
        if path.suffix.lower() == ".zip":
            archive = zipfile.ZipFile(file)
            member = _only_table(path, archive)
            check_size(str(path), member.file_size, size)
            file, name = archive.open(member), member.filename
        yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if name.lower().endswith(".gz") else file


def read_bytes(path: Path) -> bytes:
    """Unpack a table into memory, stopping as soon as it is past a limit."""
    blocks = []
    with open_table(path, "reading") as file:
        while block := file.read(2**24):
            check_size(str(path), file.tell(), path.stat().st_size)
            blocks.append(block)
    return b"".join(blocks)


def _only_table(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    tables = _data_files(archive)
    if len(tables) != 1:
        names = ", ".join(repr(table.filename) for table in tables[:8])
        raise InputError(f"{path} must hold one table, and holds {names or 'none'}. Unpack it.")
    return tables[0]


def _data_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """List the members, without folders, documents and the hidden files that macOS adds."""
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError(f"{archive.filename} needs a password. Unpack it.")
    return [
        member
        for member in archive.infolist()
        if not member.is_dir()
        and not any(map(PurePosixPath(member.filename.lower()).match, (".*", *_DOCUMENTS)))
    ]


def holds_data_set(path: Path) -> bool:
    """Tell whether a path is a Yelp dump's folder or archive, and not a single table."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = [member.filename for member in _data_files(archive)]
        reviews = any(name.endswith("dataset_review.json") for name in names)
        return reviews or any(name.endswith(_TAR) for name in names)
    return path.is_dir() or path.name.lower().endswith(_TAR)


def locate(path: Path, names: Collection[str]) -> Path:
    """Return the folder or the tar archive that holds a data set's files, at or below `path`."""
    if not path.is_dir():
        return path
    for depth in ("*", "*/*", "*/*/*"):
        files = [file for file in path.glob(depth) if not file.name.startswith(".")]
        places = {file.parent for file in files if file.name in names} or {
            file for file in files if file.name.endswith(_TAR)
        }
        if len(places) > 1:
            raise InputError(f"{path} holds several data sets. Name one, such as {min(places)}.")
        if places:
            return places.pop()
    raise InputError(f"{path} holds none of {', '.join(names)}.")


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
    """Yield each file's name, size and content. A tar archive inside a zip is opened too."""
    with reading(archive, "unpacking") as file:
        if not zipfile.is_zipfile(archive):
            yield from _tar_members(file)
            return
        with zipfile.ZipFile(file) as zipped:
            for entry in _data_files(zipped):
                with zipped.open(entry) as member:
                    if entry.filename.endswith(_TAR):
                        yield from _tar_members(member)
                    else:
                        yield entry.filename, entry.file_size, member


def _tar_members(file: IO[bytes]) -> Iterator[tuple[str, int, IO[bytes]]]:
    with tarfile.open(fileobj=file) as tar:
        for info in tar:
            if info.isfile() and (content := tar.extractfile(info)):
                yield info.name, info.size, content
