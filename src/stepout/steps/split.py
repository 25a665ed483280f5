"""Store the training, validation and test parts, each in a file of its own."""

from dataclasses import asdict

from stepout import digests
from stepout.atomic import read_json, write_json
from stepout.data.known import named_by
from stepout.data.network import indicator
from stepout.data.split import as_given, split
from stepout.progress import say
from stepout.runs.catalogue import scan
from stepout.runs.folder import Folder
from stepout.runs.store import load_arrays, load_matrix, save_arrays, save_matrix
from stepout.settings.schema import Settings
from stepout.steps import Step


def run(settings: Settings, folder: Folder) -> None:
    facts = read_json(folder.clean_facts)
    listed = load_arrays(folder.candidates)
    candidates = indicator(listed["users"], listed["items"], (facts["users"], facts["items"]))
    rows, named = scan(folder.history).collect(), named_by(load_matrix(folder.links), candidates)
    given = facts["held_out"]
    if candidates.nnz == 0:
        parts = split(rows, given, named, settings.split)
        given = [] if settings.split.ignore_given else given
    else:
        parts = as_given(rows, given, named)
    save_arrays(folder.known, **asdict(parts.known))
    save_matrix(folder.train_dislikes, parts.train_dislikes)
    save_matrix(folder.valid_dislikes, parts.valid_dislikes)
    paths = {"train": folder.train, "valid": folder.valid, "test": folder.test}
    for name, path in paths.items():
        save_matrix(path, getattr(parts, name))
    sizes = {name: getattr(parts, name).nnz for name in paths}
    fingerprint = digests.of_values(*map(digests.of_file, [folder.links, *paths.values()]))
    write_json(
        folder.split_facts,
        {"method": parts.method, "given": given, **sizes, "fingerprint": fingerprint},
    )
    say(f"Split {parts.method}: {', '.join(f'{size:,} {name}' for name, size in sizes.items())}.")


STEP = Step(
    run,
    settings=("split",),
    reads=lambda f: [f.history, f.links, f.candidates, f.clean_facts],
    writes=lambda f: [*f.parts, f.train_dislikes, f.valid_dislikes, f.known, f.split_facts],
)
