"""The largest input that stepout takes."""

from stepout.errors import InputError

MAX_BYTES = 16 * 2**30
MAX_ROWS = 100_000_000
# Real tables shrink about tenfold. This refuses a bomb long before it has grown to MAX_BYTES.
MAX_EXPANSION = 200
_ANY_EXPANSION_UP_TO = 2**28


def check_size(name: str, size: int, packed: int) -> None:
    """`size` is that of the content, and `packed` that of the file on disk."""
    if size > MAX_BYTES:
        raise InputError(f"{name} is past the limit of {MAX_BYTES / 2**30:g} GiB a file, unpacked.")
    if size > max(_ANY_EXPANSION_UP_TO, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to more than {MAX_EXPANSION} times its size, which is past the limit."
        )


def check_rows(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} is past the limit of {MAX_ROWS:,} rows a file.")
