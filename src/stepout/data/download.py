"""Fetching a data set's files by address and checksum."""

import os
from pathlib import Path

import pooch
from requests import RequestException

from stepout.errors import DownloadError
from stepout.paths import is_writable, temporary_folder

_TIMEOUT_SECONDS = 30


def fetch(url: str, sha256: str) -> Path:
    """Download a file and return its path. One that was fetched whole before is reused."""
    pooch.get_logger().setLevel("WARNING")
    try:
        path = pooch.retrieve(
            url,
            f"sha256:{sha256}",
            path=_cache(url),
            downloader=pooch.HTTPDownloader(
                progressbar=True, chunk_size=2**16, timeout=_TIMEOUT_SECONDS
            ),
        )
    except (RequestException, ValueError) as error:
        cause = (
            f"the request failed ({type(error).__name__})"
            if isinstance(error, RequestException)
            else f"it came cut off or changed, for its SHA-256 is not {sha256}"
        )
        raise DownloadError(
            f"Could not download {url}: {cause}. "
            "Get the data set's files another way, and pass their folder as dataset.path=DIR."
        ) from error
    return Path(path)


def _cache(url: str) -> Path:
    """Return the user's cache if it has the file or can take it, and else a temporary folder."""
    folder = Path(pooch.os_cache("stepout"))
    # Unlike pathlib's, this `exists` does not raise where the folder may not be read.
    is_cached = os.path.exists(folder / pooch.utils.unique_file_name(url))  # noqa: PTH110
    return folder if is_cached or is_writable(folder) else temporary_folder()
