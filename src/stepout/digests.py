"""Short fingerprints of values, files and code."""

import hashlib
import json
from pathlib import Path

from stepout.progress import reading

_LENGTH = 16


def of_values(*values: object) -> str:
    """Return the digest of values that JSON can hold. The order of keys does not count."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:_LENGTH]


def of_file(path: Path) -> str:
    """Return the digest of a file's bytes."""
    with reading(path, "hashing") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]


def of_tree(folder: Path, pattern: str = "*") -> str:
    """Return the digest of the names and bytes of the matching files, at any depth."""
    files = filter(Path.is_file, folder.rglob(pattern))
    return of_values({path.relative_to(folder).as_posix(): of_file(path) for path in files})
