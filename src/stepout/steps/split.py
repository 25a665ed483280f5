"""Store the training, validation and test parts, each in a file of its own."""

from stepout import digests
from stepout.atomic import read_json, write_json
from stepout.config import Settings
from stepout.data.split import as_given, split
from stepout.folder import Folder
from stepout.progress import say
from stepout.steps.catalogue import scan
from stepout.steps.store import save_matrix


def run(settings: Settings, folder: Folder) -> None:
    facts = read_json(folder.clean_facts)
    shape = facts["users"], facts["items"]
    rows = scan(folder.interactions).collect()
    if settings.dataset.candidates is None:
        parts = split(rows, facts["held_out"], shape, settings.split)
    else:
        parts = as_given(rows, facts["held_out"], shape)
    paths = {"train": folder.train, "valid": folder.valid, "test": folder.test}
    for name, path in paths.items():
        save_matrix(path, getattr(parts, name))
    sizes = {name: getattr(parts, name).nnz for name in paths}
    fingerprint = digests.of_values(*map(digests.of_file, [folder.links, *paths.values()]))
    write_json(folder.split_facts, {"method": parts.method, **sizes, "fingerprint": fingerprint})
    say(f"Split {parts.method}: {', '.join(f'{size:,} {name}' for name, size in sizes.items())}.")
