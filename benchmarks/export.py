"""Write a run's data and a model's candidates as the CSV files that a user would bring.

    python benchmarks/export.py RUN

It prints one user's id.
"""

import json
import sys
from pathlib import Path

import polars as pl

import stepout
from stepout.data.network import entry_rows
from stepout.runs.catalogue import Catalogue
from stepout.runs.folder import Folder
from stepout.runs.store import load_matrix

CANDIDATES = 30


def main() -> None:
    folder = Folder(Path(sys.argv[1]))
    ids = Catalogue(folder)
    tables = {
        "train": (folder.train, "item", ids.items),
        "test": (folder.test, "item", ids.items),
        "links": (folder.links, "friend", ids.users),
    }
    for name, (path, column, others) in tables.items():
        pairs = load_matrix(path)
        rows = {"user": ids.users.decode(entry_rows(pairs)), column: others.decode(pairs.indices)}
        pl.DataFrame(rows).write_csv(f"{name}.csv")
    lists = stepout.load(folder.root).recommend(n=CANDIDATES, point="diffnet_plain")
    lists.select("user", "item", "score").write_csv("lists.csv")
    print(json.dumps(ids.users.ids[0]))


if __name__ == "__main__":
    main()
