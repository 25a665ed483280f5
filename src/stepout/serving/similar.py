"""The items that are most like some others."""

import numpy as np

from stepout.arrays import Floats, Ints
from stepout.errors import SettingsError
from stepout.kernels.search import CLOSED, best_of_rows
from stepout.ranking.index import ItemIndex
from stepout.ranking.lists import Lists
from stepout.ranking.rescored import before_rescoring
from stepout.serving.blocks import in_search_blocks
from stepout.serving.contents import Contents


def most_similar(run: Contents, items: Ints, n: int) -> tuple[Ints, Floats]:
    """Return for each item the n others of highest cosine, and the cosines. None is excluded."""
    index, excluded = run.once("directions", lambda: _directions(run)), run.excluded_items

    def search_block(numbers: Ints) -> tuple[Ints, Floats]:
        search = index.search(index.items[numbers])
        search.rough[np.arange(len(numbers)), numbers] = CLOSED
        if len(excluded):
            search.rough[:, excluded] = CLOSED
        return best_of_rows(search, min(n, len(index.items)))

    found, cosines = zip(*in_search_blocks(search_block, items, len(index.items)), strict=True)
    return np.concatenate(found), np.concatenate(cosines)


def _directions(run: Contents) -> ItemIndex:
    """Index the served item vectors at length 1, without the popularity term."""
    scores = run.scores(None)
    if isinstance(scores, Lists):
        raise SettingsError(
            f"{run.folder.root} re-ranks another system's candidates, and has no item vectors to "
            "compare. Ask that system for similar items."
        )
    return ItemIndex(before_rescoring(scores).item_directions())
