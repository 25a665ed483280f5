"""Finding the files that a module runs, from its imports and without importing it."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from stepout import digests

ROOT = Path(__file__).parents[1]
"""The folder that holds the package."""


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


def source_digest(module: str, root: Path = ROOT) -> str:
    """Return a digest of all the files that the module runs."""
    files = source_files(module, [root])
    return digests.of_values({f.relative_to(root).as_posix(): digests.of_file(f) for f in files})


@lru_cache(maxsize=1000)
def _named_in(source: bytes, folder: Path, package: str) -> tuple[list[str], list[Path]]:
    """Return the modules that this source may import, and the templates that it names."""
    modules: list[str] = []
    templates: list[Path] = []
    for node in _executed(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            parent = ".".join(filter(None, [above, node.module]))
            modules += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Constant) and node.value in ("template", "templates"):
            templates += filter(Path.is_file, (folder / str(node.value)).rglob("[!.]*"))
    return [name for name in modules if name.replace(".", "").isidentifier()], templates


def _executed(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.If) and re.fullmatch(r"(\w+\.)?TYPE_CHECKING", ast.unparse(node.test)):
        children = [*node.orelse]
    for child in children:
        yield from _executed(child)
