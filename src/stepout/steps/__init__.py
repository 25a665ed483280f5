"""The steps of a run. Each module holds one, as `STEP`, and imports no other."""

from typing import NamedTuple


class TrainingReport(NamedTuple):
    """What a step that trains adds to its row of timings.csv."""

    epochs: int
    validation_seconds: float = 0.0
