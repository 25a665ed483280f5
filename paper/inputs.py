"""Fingerprinting the local copies of the paper's data."""

import os
from pathlib import Path

from paper.work import Paper
from stepout import digests
from stepout.atomic import write_json
from stepout.settings.compose import composed


def run(paper: Paper) -> None:
    """Fingerprint the local copies. What is not given is downloaded, but for the vectors."""
    yelp, hepth, vectors = map(os.environ.get, ("YELP", "HEPTH", "VECTORS"))
    files = {}
    if yelp:
        names = composed(["dataset=yelp"])["dataset"]["files"]
        files = {name: Path(yelp, name) for name in names} | {"Yelp": Path(yelp, "yelp.links")}
    if hepth:
        files["CA-HepTh"] = Path(hepth, "ca-HepTh.txt.gz") if Path(hepth).is_dir() else Path(hepth)
    if vectors:
        files |= {
            f"features.{side}s": Path(vectors, f"{side}_vector.npy") for side in ("user", "item")
        }
    write_json(
        paper.work / "inputs.json",
        {
            name: {"path": str(path), "digest": digests.of_file(path)}
            for name, path in files.items()
        },
    )
