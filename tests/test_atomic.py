import errno
from pathlib import Path

import polars as pl
import pytest

from stepout.atomic import replacing


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_an_os_error_and_leaves_the_old_file(tmp_path):
    path = tmp_path / "table.parquet"
    path.write_text("old")
    with pytest.raises(OSError, match="No space") as failure, replacing(path) as scratch:
        scratch.write_text("half")
        pl.LazyFrame({"a": range(100_000)}).sink_parquet("/dev/full")
    assert failure.value.errno == errno.ENOSPC
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
