"""What a caller asks for, in a run's numbers."""

from collections.abc import Collection, Iterable
from os import PathLike
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from stepout.arrays import Bools, Ints
from stepout.data.vocabulary import Vocabulary
from stepout.errors import InputError, SettingsError, UnknownIdError

Id: TypeAlias = str | int
Ids: TypeAlias = Id | Iterable[Id]
Unknown: TypeAlias = Literal["error", "popular", "skip"]
Filter: TypeAlias = tuple[str, ...] | None
_POLICIES = get_args(Unknown)


def as_id(value: object) -> str:
    """Spell an id as a run spells those of its tables: as text, without the spaces around it."""
    # pandas turns whole numbers into floats at the slightest cause, and caches hand out bytes.
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def as_ids(ids: Ids) -> list[str]:
    """Spell one id or many as `as_id` does."""
    # A filter passes over unknown ids, so what is no list of ids must not be taken for one.
    if isinstance(ids, PathLike) or len(getattr(ids, "shape", ())) > 1:
        raise _no_ids(f"a {type(ids).__name__}")
    # An array hands over its values much faster all at once.
    values: Any = (getattr(ids, "to_list", None) or getattr(ids, "tolist", lambda: ids))()
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [as_id(values)]
    many = list(values)
    kinds = set(map(type, many))
    if kinds <= {str, int}:
        return list(map(str.strip, map(str, many)))
    for kind in kinds:
        if issubclass(kind, Collection) and not issubclass(kind, str | bytes):
            raise _no_ids(f"rows of the type {kind.__name__}")
    return list(map(as_id, many))


def _no_ids(given: str) -> InputError:
    return InputError(f"Give one id, or a list or a column of ids, not {given}.")


def distinct_ids(ids: Ids | None) -> list[str] | None:
    return None if ids is None else list(dict.fromkeys(as_ids(ids)))


def checked_length(n: int) -> int:
    if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
        raise SettingsError(f"n must be a whole number of at least 1, and {n!r} is not.")
    return int(n)


def checked_policy(unknown: Unknown) -> Unknown:
    if unknown not in _POLICIES:
        raise SettingsError(f"unknown must be one of {', '.join(_POLICIES)}, and not {unknown!r}.")
    return unknown


class Request(NamedTuple):
    """A request says what each of its lists should be."""

    n: int
    allow: Filter
    deny: Filter
    point: str | None
    with_reasons: bool

    @classmethod
    def of(
        cls, n: int, allow: Ids | None, deny: Ids | None, point: str | None, with_reasons: bool
    ) -> "Request":
        if not isinstance(point, str | None):
            raise SettingsError(f"point must be the name of one point, and {point!r} is not.")
        allowed, denied = (None if ids is None else tuple(as_ids(ids)) for ids in (allow, deny))
        return cls(checked_length(n), allowed, denied or None, point, with_reasons)

    @property
    def is_filtered(self) -> bool:
        return self.allow is not None or self.deny is not None


def allowed_items(items: Vocabulary, excluded: Ints, allow: Filter, deny: Filter) -> Bools:
    """Mark the items that a list may hold."""
    # An unknown id has the number -1, and so falls on a spare last place.
    is_allowed = np.full(len(items) + 1, allow is None)
    is_allowed[items.find(allow or ())] = True
    is_allowed[items.find(deny or ())] = False
    is_allowed[excluded] = False
    return is_allowed[:-1]


def known_numbers(ids: list[str], vocabulary: Vocabulary) -> Ints:
    """Return the numbers of those ids that the run knows."""
    numbers = vocabulary.find(ids)
    return numbers[numbers >= 0]


def numbers_of(ids: list[str], vocabulary: Vocabulary, kind: str) -> Ints:
    """Return the number of each id, and refuse those that the run does not know."""
    numbers = vocabulary.find(ids)
    if (numbers < 0).any():
        unknown = list(dict.fromkeys(ids[k] for k in np.flatnonzero(numbers < 0)))
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        raise UnknownIdError(
            f"Unknown {kind}: {', '.join(map(repr, unknown[:5]))}{more}. The run knows the "
            f"{len(vocabulary):,} {kind}s left after cleaning, such as {vocabulary.ids[0]!r}."
        )
    return numbers
