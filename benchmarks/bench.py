"""`make bench`: python benchmarks/bench.py [PART ...]

The tables are printed, and kept in runs/bench/PART.md. The variable YELP names a folder with the
paper's data, which is otherwise downloaded. This process stays small, and has others do the work.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import interfaces
import scale
from measuring import CHECKOUT, Bench, markdown

PARTS = {
    "peers": interfaces.peers,
    "cores": interfaces.cores,
    "reading": interfaces.reading,
    "defaults": interfaces.defaults,
    "interfaces": interfaces.features,
    "serving": interfaces.requests,
    "scaling": scale.tenfold,
    "dump": scale.dump,
}


def main() -> None:
    names = sys.argv[1:] or list(PARTS)
    if unknown := set(names) - PARTS.keys():
        sys.exit(f"There is no part {unknown.pop()}. Choose from: {', '.join(PARTS)}.")
    results = CHECKOUT / "runs/bench"
    results.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=results) as scratch:
        bench = Bench(Path(scratch))
        for name in names:
            table = markdown(list(PARTS[name](bench)))
            (results / f"{name}.md").write_text(table, encoding="utf-8")
            print(f"\n## {name}\n\n{table}", flush=True)


if __name__ == "__main__":
    main()
