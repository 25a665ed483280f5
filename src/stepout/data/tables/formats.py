"""Reading any table by its file's ending."""

import gzip
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import fastexcel
import polars as pl

from stepout.data.limits import check_rows, check_size
from stepout.data.tables.delimited import read_delimited
from stepout.data.tables.json_lines import read_json_lines
from stepout.data.tables.layout import find_table
from stepout.data.tables.table import Table
from stepout.errors import InputError

_UNREADABLE = (
    EOFError,
    gzip.BadGzipFile,
    zlib.error,
    zipfile.BadZipFile,
    fastexcel.FastExcelError,
    pl.exceptions.ComputeError,
)
_OTHER_FORMATS = {".xls", ".ods", ".zip", ".tar", ".bz2", ".xz", ".zst", ".pkl", ".feather", ".npy"}


def read_table(path: Path, named: Collection[str] = (), may_be_a_list: bool = False) -> Table:
    """`named` are columns that the user named. `may_be_a_list` allows one column, or no rows."""
    if not path.is_file():
        raise InputError(f"{path} is a folder." if path.is_dir() else f"There is no file {path}.")
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending in _OTHER_FORMATS:
        raise InputError(
            f"{path}: stepout does not read {ending} files. "
            "Use CSV or JSON Lines (plain or .gz), Parquet or xlsx."
        )
    try:
        if ending in (".parquet", ".pq"):
            table = _read_parquet(path)
        elif ending in (".xlsx", ".xlsm"):
            table = _read_workbook(path, named)
        elif ending in (".jsonl", ".ndjson", ".json"):
            table = read_json_lines(path)
        else:
            table = read_delimited(path, named, may_be_a_list)
    except _UNREADABLE as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is damaged, or is not what its name says: {reason}") from error
    if table.lines.is_empty() and not may_be_a_list:
        raise InputError(f"{path} is empty below its header.")
    return table


def _read_parquet(path: Path) -> Table:
    check_size(str(path), path.stat().st_size, path.stat().st_size)
    scan = pl.scan_parquet(path.absolute(), glob=False)
    rows = scan.select(pl.len()).collect().item()
    check_rows(str(path), rows)
    frame = scan.collect()
    lines = pl.int_range(1, rows + 1, eager=True)
    return Table(str(path), frame.columns, frame.get_columns(), lines, "row")


def _read_workbook(path: Path, named: Collection[str]) -> Table:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_size(str(path), size, path.stat().st_size)
    book = fastexcel.read_excel(path)
    loaded = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        for name in book.sheet_names
    )
    sheets = [sheet for sheet in loaded if sheet.visible == "visible" and sheet.height]
    tables = [sheet for sheet in sheets if sheet.width > 1] or sheets
    if len(tables) != 1:
        names = ", ".join(repr(sheet.name) for sheet in tables)
        raise InputError(
            f"{path} has several sheets ({names}). Save the one to read as a file of its own."
            if tables
            else f"{path} is empty."
        )
    cells = map(list, tables[0].to_polars().fill_null("").iter_rows())
    return find_table(str(path), enumerate(cells, 1), named, "row")
