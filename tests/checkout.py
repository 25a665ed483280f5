"""A copy of the checkout, in which to run DVC."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from samples import ROOT

ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONDONTWRITEBYTECODE": "",  # or else each stage compiles the package again
}


def sh(folder, *command, fails=False):
    done = subprocess.run(
        command, cwd=folder, env=os.environ | ENVIRONMENT, capture_output=True, text=True
    )
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stdout + done.stderr


def copy_of_checkout(folder):
    for name in ("src", "conf", "pipeline", "paper"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("dvc.lock"))
    (folder / ".dvc").mkdir()
    for name in (
        "dvc.yaml",
        "params.yaml",
        ".gitignore",
        ".dvcignore",
        ".dvc/config",
        ".dvc/.gitignore",
    ):
        shutil.copy(ROOT / name, folder / name)
    sh(folder, "git", "init")
    for key, value in (("name", "stepout tests"), ("email", "tests@example.invalid")):
        sh(folder, "git", "config", f"user.{key}", value)
    sh(folder, "git", "add", ".")
    sh(folder, "git", "commit", "--no-gpg-sign", "-m", "Start")
    return folder
