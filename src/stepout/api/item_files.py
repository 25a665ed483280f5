"""Reading the file of items that a request allows or denies."""

from pathlib import Path

from stepout.api.frames import as_paths
from stepout.api.results import Run
from stepout.data.matching import require_same_spelling
from stepout.data.tables.readers import read_exclusions
from stepout.errors import InputError
from stepout.progress import say
from stepout.settings.schema import DatasetSettings


def read_items(run: Run, path: Path, role: str) -> list[str]:
    """Read item ids as the run read its own exclusions, and say how many of them it knows."""
    catalogue = run._answer(lambda contents: contents.catalogue)
    settings = DatasetSettings.model_validate(run.settings["dataset"])
    with as_paths({role: path}) as paths:
        rows, note = read_exclusions(
            paths[role], settings, catalogue.users.ids, catalogue.items.ids
        )
    if rows["user"].count():
        raise InputError(f"{path} names users, and --{role} takes items alone, for every user.")
    require_same_spelling(rows["item"], catalogue.items.ids, f"items to {role}")
    items = rows["item"].to_list()
    say(f"Read {note}; the run knows {(catalogue.items.find(items) >= 0).sum():,} of them")
    return items
