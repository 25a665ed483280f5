"""How a run shows itself in a notebook."""

from base64 import b64encode
from html import escape
from typing import Any

import polars as pl

from stepout.report.closing import closing


def as_html(front: pl.DataFrame, summary: dict[str, Any], figure: bytes) -> str:
    """Return the figure, and below it the table and the lines with which the run ended."""
    source = f"data:image/png;base64,{b64encode(figure).decode()}"
    return (
        f'<img src="{source}" alt="The Pareto front" style="max-width: min(100%, 900px)">'
        f'<pre style="white-space: pre-wrap">{escape(closing(front, summary))}</pre>'
    )
