"""Writing numbers, lists of phrases and tables as text."""

from stepout.metrics.registry import metric_named


def formatted(value: float | None, name: str) -> str:
    """Write a value of the named metric, with a share as a percentage."""
    if value is None:
        return ""
    metric = metric_named(name)
    return percent(value) if metric.is_share else f"{value:{metric.format}}"


def percent(share: float) -> str:
    """Write a share with enough decimals that a small one does not read as nothing."""
    return f"{share:.2%}" if 0 < abs(share) < 0.01 else f"{share:.1%}"


def listed(phrases: list[str]) -> str:
    """Join phrases as in "a, b and c"."""
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last


def aligned(rows: list[list[str]]) -> list[str]:
    """Return a table's lines. The first and last columns hold words, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([first.ljust(widths[0]), *map(str.rjust, numbers, widths[1:]), last]).rstrip()
        for first, *numbers, last in rows
    ]
