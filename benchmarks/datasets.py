"""The data that is timed, as settings."""

import os
from pathlib import Path


def synthetic(**sizes: float) -> list[str]:
    return [f"dataset.synthetic.{name}={value}" for name, value in sizes.items()]


def times_yelp(factor: int) -> list[str]:
    """As many nodes and edges, with another seed, more users an item, and text."""
    sizes = {"users": 26_000, "items": 30_000, "reviews": 240_000, "links": 150_000}
    scaled = {name: factor * size for name, size in sizes.items()}
    return synthetic(**scaled, communities=40, tail=1.3, seed=7)


ON_THE_CPU = "device=cpu"
_YELP = os.environ.get("YELP")
DATA = {
    "demo": [ON_THE_CPU],
    "Yelp": [
        ON_THE_CPU,
        "dataset=yelp",
        *([f"dataset.path={Path(_YELP).absolute()}"] if _YELP else []),
    ],
    "10 × Yelp": [ON_THE_CPU, *times_yelp(10)],
}
DUMP = synthetic(
    users=2_000_000,
    items=150_000,
    reviews=7_000_000,
    links=7_000_000,
    communities=30,
    words=114,
    strangers=6,
    seed=2,
)
SHORT = [
    "experiment=quick",
    "model=diffnet",
    "train.max_epochs=5",
    "features.epochs=1",
    "rerank.points=2",
]
"""Every step once, and training cut short: an epoch is timed by itself."""
