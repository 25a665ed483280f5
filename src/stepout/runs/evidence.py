"""Loading how much each interaction counts."""

import polars as pl

from stepout.arrays import Sparse
from stepout.atomic import read_json
from stepout.data.evidence import Evidence, Weighting
from stepout.data.known import Known
from stepout.runs.catalogue import scan
from stepout.runs.folder import Folder
from stepout.runs.store import load_arrays, load_matrix


def evidence_of(folder: Folder, pairs: Sparse) -> Evidence:
    """Weigh these pairs by all their events, as serving does."""
    return Evidence.of(pairs, scan(folder.events))


def training_evidence(folder: Folder, known: Known, given: list[str]) -> Evidence:
    """Weigh the training pairs by their events, less those of a later time or of a `given` part."""
    is_given = pl.col("part").cast(pl.String).is_in(given).fill_null(False)
    is_later = (pl.col("time") > known.until).fill_null(False)
    return Evidence.of(load_matrix(folder.train), scan(folder.events).filter(~is_given, ~is_later))


def load_evidence(folder: Folder, known: Known) -> Evidence:
    """Load the stored evidence of the training pairs, which are cut down to the known."""
    return Evidence(known.pairs(load_matrix(folder.train)), **load_arrays(folder.evidence))


def load_weighting(folder: Folder) -> Weighting:
    return Weighting(**read_json(folder.weighting))
