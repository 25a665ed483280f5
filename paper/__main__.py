"""The stages of paper/dvc.yaml: paper.py STAGE [NAME]."""

import os
import sys
from pathlib import Path

from paper.work import Paper
from stage import CHECKOUT
from stepout.errors import plain_failures

with plain_failures():
    paper, (stage, *names) = Paper(Path()), sys.argv[1:]
    if stage == "inputs":
        paper.inputs(*(os.environ.get(name) for name in ("YELP", "HEPTH", "VECTORS")))
    elif stage == "report":
        from paper.replication import write_report

        write_report(paper)
    elif stage == "track":
        paper.track(CHECKOUT)
    else:
        getattr(paper, stage)(*names)
