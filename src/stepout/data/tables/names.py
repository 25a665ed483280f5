"""The names that columns usually have."""

import re
from typing import TypeAlias

Tiers: TypeAlias = tuple[frozenset[str], ...]
"""Sets of stems. A later set counts only where no column has a name from an earlier one."""


def _tiers(*words: str) -> Tiers:
    return tuple(frozenset(tier.split()) for tier in words)


USER = _tiers(
    "user uid customer cust client member reviewer visitor listener shopper buyer subscriber",
    "username account person profile player reader viewer consumer student login email author",
)
ITEM = _tiers(
    "item iid business product artist movie film book track song album article venue restaurant "
    "poi video game asin sku isbn recipe anime course",
    "itemname productname businessname artistname place location post content show news page "
    "hotel shop store app event job listing title",
)
RATING = _tiers("rating ratings stars star starrating bookrating overall", "score rate")
COUNT = _tiers(
    "count counts weight label plays playcount listencount clicks views quantity qty",
    "liked like click clicked purchased purchases value",
)
_EVENTS = "review event order purchase rating interaction transaction visit play checkin created"
TIME = _tiers(
    "timestamp datetime ts unixtime unixtimestamp unixreviewtime timestampms",
    "date createdat created ratedat reviewedat playedat purchasedat "
    + " ".join(f"{event}{unit}" for event in _EVENTS.split() for unit in ("date", "timestamp")),
    "time when " + " ".join(f"{event}time" for event in _EVENTS.split()),
)
TEXT = _tiers("text reviewtext reviewbody", "review comment comments body tags")
TRUST = _tiers("trust trustvalue weight sign strength label value rating count")
SCORE = _tiers(
    "score scores prediction pred predicted probability relevance est", "rating value weight"
)
RANK = _tiers("rank position pos")
NAME = _tiers("name itemname productname businessname artistname movietitle booktitle", "title")
DESCRIPTION = _tiers("text description categories category tags genres genre summary")[0]
FRIEND_LIST = frozenset({"friends"})
LINK_END = (
    _tiers(
        "from to source target src dst dest destination follower followee followed following "
        "follows friend truster trustor trustee sender receiver contact"
    )[0]
    | {
        form
        for who in (*USER[0], "person", "account", "node", "friend", "id", "userid", "nodeid")
        for side in ("1", "2", "a", "b", "from", "to", "source", "target", "src", "dst", "friend")
        for form in (who + side, side + who)
    }
    | FRIEND_LIST
    | USER[0],
    USER[1],
)

KNOWN = DESCRIPTION.union(
    {"id"}, *USER, *ITEM, *RATING, *COUNT, *TIME, *TEXT, *TRUST, *SCORE, *RANK, *NAME, *LINK_END
)


def plain(name: str) -> str:
    """Lower case, without spaces, punctuation or a RecBole type."""
    return re.sub(r"[\W_]", "", name.partition(":")[0].lower())


def stem(name: str) -> str:
    """`userID`, `id_user` and `user_id:token` are all "user". `review_id` is nothing known."""
    word = plain(name)
    bare = re.sub(r"^id|(id|idx|uuid|key|no|code)$", "", word)
    is_id = bare in frozenset().union(*USER, *ITEM, *LINK_END)
    return bare if is_id and word not in KNOWN else word
