"""The names that columns usually have."""

import re
from collections.abc import Collection
from typing import TypeAlias

Tiers: TypeAlias = tuple[frozenset[str], ...]
"""Sets of stems. A later set counts only where no column has a name from an earlier one."""


def tiers(*words: str) -> Tiers:
    return tuple(frozenset(tier.split()) for tier in words)


USER = tiers(
    "user uid customer cust client member reviewer visitor listener shopper buyer subscriber",
    "username account person profile player reader viewer consumer student login email author",
)
ITEM = tiers(
    "item iid business product artist movie film book track song album article venue restaurant "
    "poi video game asin sku isbn recipe anime course",
    "itemname productname businessname artistname place location post content show news page "
    "hotel shop store app event job listing title",
)
RATING = tiers("rating ratings stars star starrating bookrating overall", "score rate")
COUNT = tiers(
    "count counts weight label plays playcount listencount clicks views quantity qty",
    "liked like click clicked purchased purchases value",
)
_EVENTS = "review event order purchase rating interaction transaction visit play checkin created"
TIME = tiers(
    "timestamp datetime ts unixtime unixtimestamp unixreviewtime timestampms",
    "date createdat created ratedat reviewedat playedat purchasedat "
    + " ".join(f"{event}{unit}" for event in _EVENTS.split() for unit in ("date", "timestamp")),
    "time when " + " ".join(f"{event}time" for event in _EVENTS.split()),
)
TEXT = tiers("text reviewtext reviewbody", "review comment comments body tags")
EVENT = tiers("event eventtype eventname action actiontype behavior behaviortype interactiontype")
TRUST = tiers("trust trustvalue weight sign strength label value rating count")
SCORE = tiers(
    "score scores prediction pred predicted probability relevance est", "rating value weight"
)
RANK = tiers("rank position pos")
NAME = tiers("name itemname productname businessname artistname movietitle booktitle", "title")
DESCRIPTION = tiers("text description categories category tags genres genre summary")
ID = tiers("id")
INDEX = "", "Unnamed: 0"
_ENDS = USER[0].union(
    *tiers(
        "from to source target src dst dest destination follower followee followed following "
        "follows friend friends truster trustor trustee sender receiver contact"
    ),
    {
        form
        for who in (*USER[0], "person", "account", "node", "friend", "id", "userid", "nodeid")
        for side in ("1", "2", "a", "b", "from", "to", "source", "target", "src", "dst", "friend")
        for form in (who + side, side + who)
    },
)
LINK_END: Tiers = _ENDS, _ENDS | USER[1] | ID[0]
_OWNERS = _ENDS.union(*USER, *ITEM)
_KNOWN = _OWNERS.union(
    *ID, *RATING, *COUNT, *TIME, *TEXT, *EVENT, *TRUST, *SCORE, *RANK, *NAME, *DESCRIPTION
)


def is_column_name(cell: str, named: Collection[str]) -> bool:
    """Tell whether a cell is a usual name for a column, or one of those that the user `named`."""
    return len(cell) < 100 and (stem(cell) in _KNOWN or plain(cell) in map(plain, named))


def are_numbered(header: list[str]) -> bool:
    """Tell whether these are the names that pandas, polars or R make up, perhaps after an index."""
    names = header[1:] if header[0] in INDEX else header
    forms = [("", 0), ("column_", 0), ("column_", 1), ("column", 1), ("col", 1), ("v", 1)]
    return len(names) > 1 and any(
        all(name.lower() == f"{prefix}{k}" for k, name in enumerate(names, start))
        for prefix, start in forms
    )


def plain(name: str) -> str:
    """Put a name in lower case, without spaces, punctuation or a RecBole type."""
    return re.sub(r"[\W_]", "", name.partition(":")[0].lower())


def stem(name: str) -> str:
    """Reduce `userID`, `id_user` and `user_id:token` to "user". `review_id` is nothing known."""
    word = plain(name)
    bare = re.sub(r"^id|(id|idx|uuid|key|no|code)$", "", word)
    return bare if bare in _OWNERS and word not in _KNOWN else word
