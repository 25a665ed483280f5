"""Put the data set's files into raw/, unless they are in a folder of the user's."""

from stepout.atomic import copy, write_json
from stepout.data.archives import locate, unpack
from stepout.runs.folder import Folder
from stepout.settings.schema import Settings
from stepout.steps import Step


def run(settings: Settings, folder: Folder) -> None:
    dataset = settings.dataset
    source = "local files"
    place = dataset.path and locate(dataset.path, dataset.files)
    if not (place and place.is_dir()):
        # DVC leaves the folder as it is, and no file of other data may be read with these.
        for name in dataset.files:
            (folder.raw / name).unlink(missing_ok=True)
    if place:
        if not place.is_dir():
            unpack(place, dataset.files, folder.raw)
    elif dataset.synthetic is not None:
        from stepout.data.demo import write_dump

        write_dump(folder.raw, dataset.synthetic)
        source = "synthetic"
    elif dataset.url is not None:
        from stepout.data.download import fetch

        source = dataset.url.rstrip("/")
        for download in dataset.downloads:
            cached = fetch(f"{source}/{download.file}", download.sha256)
            if download.file in dataset.files:
                copy(cached, folder.raw / download.file)
            else:
                unpack(cached, dataset.files, folder.raw)
    write_json(folder.raw / "source.json", {"source": source})


STEP = Step(
    run,
    settings=("dataset",),
    reads=lambda f: [f.inputs],
    writes=lambda f: [f.raw],
)
