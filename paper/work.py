"""What the paper's stages share: their folders, their settings and the user's files."""

from pathlib import Path
from typing import Any

import polars as pl
import yaml

from stepout.atomic import read_json, replacing
from stepout.runs.folder import Folder
from stepout.settings.compose import composed
from stepout.settings.schema import Settings, checked


def save_csv(path: Path, table: pl.DataFrame) -> None:
    with replacing(path) as scratch:
        table.with_columns(pl.col(pl.Float64).round_sig_figs(7)).write_csv(scratch)


class Paper:
    def __init__(self, checkout: Path) -> None:
        self.checkout, self.work = checkout, checkout / "runs/paper"
        self.reports = checkout / "reports/paper"
        self.params: dict[str, Any] = yaml.safe_load((checkout / "paper/params.yaml").read_bytes())[
            "paper"
        ]

    def folder(self, experiment: str) -> Folder:
        return Folder(self.work / "experiments" / experiment)

    @property
    def given(self) -> dict[str, str]:
        """Return the paths of the user's local files, by name."""
        return {name: entry["path"] for name, entry in read_json(self.work / "inputs.json").items()}

    def settings(self, experiment: str) -> Settings:
        local = [f"{key}={path}" for key, path in self.given.items() if key.startswith("features.")]
        if "Yelp" in self.given:
            local.append(f"dataset.path={Path(self.given['Yelp']).parent}")
        return checked(
            composed([*self.params["experiments"][experiment], *self.params["common"], *local])
        )
