"""Finding the files that a module runs, from its imports and without importing it."""

import ast
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from stepout import digests

ROOT = Path(__file__).parents[1]
"""The folder that holds the package."""
_STARTED = time.time()


def source_files(module: str, roots: Sequence[Path] = (ROOT,)) -> list[Path]:
    """Return a module's file, those that it imports from under `roots`, and their templates.

    Imports inside functions count, and those for type checking do not. Among installed libraries,
    only the module's own package counts.
    """
    found: set[Path] = set()
    todo, seen = [module], set()
    while todo:
        if (name := todo.pop()) in seen:
            continue
        seen.add(name)
        own_package = name.partition(".")[0] == module.partition(".")[0]
        for root in (root for root in roots if own_package or not root.name.endswith("-packages")):
            base = root.joinpath(*name.split("."))
            for file in filter(Path.is_file, (base / "__init__.py", base.with_suffix(".py"))):
                package = name if file.name == "__init__.py" else name.rpartition(".")[0]
                imported, templates = _named_in(file.read_bytes(), file.parent, package)
                found |= {file, *templates}
                todo += [*imported, *[name.rpartition(".")[0]] * ("." in name)]
    return sorted(found)


def source_digest(module: str, roots: Sequence[Path] = (ROOT,)) -> str:
    """Return a digest of the names and the bytes of all the files that the module runs."""
    named = {
        next(file.relative_to(root) for root in roots if file.is_relative_to(root)).as_posix(): file
        for file in source_files(module, roots)
    }
    return digests.of_values({name: digests.of_file(file) for name, file in named.items()})


def is_edited(files: Iterable[Path]) -> bool:
    """Tell whether any of these changed while this process ran, which may hold their old code."""
    return any(_STARTED < file.stat().st_mtime <= time.time() for file in files)


@lru_cache(maxsize=1000)
def _named_in(source: bytes, folder: Path, package: str) -> tuple[list[str], list[Path]]:
    """Return the modules that this source may import, and the templates that it names."""
    modules: list[str] = []
    for node in _statements(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            parent = ".".join(filter(None, [above, node.module]))
            modules += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
    folders = {folder / name.decode() for name in re.findall(rb"""["'](templates?)["']""", source)}
    templates = [path for place in folders for path in place.rglob("[!.]*") if path.is_file()]
    return [name for name in modules if name.replace(".", "").isidentifier()], templates


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements at any depth, but for those that only a type checker sees."""
    yield node
    fields = ["orelse", "handlers", "finalbody", "cases", "body"]
    if isinstance(node, ast.If) and _is_type_checking(node.test):
        fields.remove("body")
    for field in fields:
        for child in getattr(node, field, ()):
            yield from _statements(child)


def _is_type_checking(test: ast.expr) -> bool:
    return "TYPE_CHECKING" in (getattr(test, "id", None), getattr(test, "attr", None))
