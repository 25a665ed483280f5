"""Times stepout's reader beside polars' own, on clean synthetic CSV files of 3 million rows."""

import json
from pathlib import Path
from timeit import timeit

import numpy as np
import polars as pl

from stepout.data.tables.readers import read_interactions
from stepout.settings.compose import composed
from stepout.settings.schema import checked

ROWS = 3_000_000


def main() -> None:
    rng, settings = np.random.default_rng(0), checked(composed()).dataset
    seconds = rng.integers(2 * 10**8, size=ROWS).astype("timedelta64[s]")
    numbers = pl.select(
        user_id=pl.Series(rng.integers(300_000, size=ROWS)),
        item_id=pl.Series(rng.integers(100_000, size=ROWS)),
        stars=pl.Series(rng.integers(1, 6, size=ROWS)),
        date=pl.Series(np.datetime64("2015-01-01", "ms") + seconds).dt.to_string("%F %T"),
    )
    words = numbers.with_columns(pl.format("u{}", "user_id"), pl.format("i{}", "item_id"))
    accented = words.with_columns(pl.format("café {}", "item_id"))
    files = {
        "Text ids, stars and times": (words, "necessary"),
        "Text ids alone": (words[:, :2], "necessary"),
        "Whole-number ids, stars and times": (numbers, "necessary"),
        "Ids with accents, stars and times": (accented, "necessary"),
        "Text ids, stars and times, all text in quotes": (words, "non_numeric"),
    }
    path, found = Path("reviews.csv"), {}
    for name, (table, quoting) in files.items():
        table.write_csv(path, quote_style=quoting)
        readers = (lambda: read_interactions(path, settings), lambda: pl.read_csv(path))
        # In turns, so that a busy spell slows both.
        rounds = [[timeit(reader, number=1) for reader in readers] for _ in range(15)]
        found[name] = np.min(rounds, axis=0).tolist()
    print(json.dumps(found))


if __name__ == "__main__":
    main()
