"""Fetching a data set's files by address and checksum."""

from pathlib import Path

import pooch
from requests import RequestException

from stepout.errors import DownloadError

_TIMEOUT_SECONDS = 30


def fetch(url: str, sha256: str) -> Path:
    """The file, from the user's cache if it was fetched whole before."""
    pooch.get_logger().setLevel("WARNING")
    try:
        path = pooch.retrieve(
            url,
            f"sha256:{sha256}",
            path=pooch.os_cache("stepout"),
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
