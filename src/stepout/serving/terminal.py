"""Setting users' own text in a terminal, where it must stay text."""

import unicodedata
from itertools import zip_longest

_CUT = "..."


def printable(text: str) -> str:
    """Spell out each character that could move the cursor, or recolour or reorder a line."""
    return "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    if unicodedata.category(character) == "Zs":
        return " "
    return character if character.isprintable() else ascii(character)[1:-1]


def side_by_side(columns: list[list[str]], width: int) -> list[str]:
    """Return lines in which each column takes `width` cells. Longer entries lose their middle."""
    rows = zip_longest(*columns, fillvalue="")
    return ["  ".join(_fitted(entry, width) for entry in row).rstrip() for row in rows]


def _fitted(text: str, width: int) -> str:
    if _cells(text) > width:
        # Names often differ only at the end, as those of a series do.
        end = _start(text[::-1], width // 4)[::-1]
        text = _start(text, width - _cells(end) - len(_CUT)) + _CUT + end
    return text + " " * (width - _cells(text))


def _start(text: str, width: int) -> str:
    text = text[:width]
    while _cells(text) > width:
        text = text[:-1]
    return text


def _cells(text: str) -> int:
    """Count a terminal's cells: two for a wide character such as 東, and none for an accent."""
    spacing = (character for character in text if unicodedata.category(character) != "Mn")
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in spacing)
