"""Reading any table by its file's ending."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from stepout.data import limits
from stepout.data.archives import ending, read_bytes
from stepout.data.tables.delimited import read_delimited
from stepout.data.tables.json_lines import read_json_lines
from stepout.data.tables.layout import HEAD_ROWS, Context, find_start
from stepout.data.tables.table import Table, stripped
from stepout.errors import InputError

_UNREADABLE = (EOFError, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile)
_OTHER_FORMATS = {".xls", ".ods", ".7z", ".tar", ".bz2", ".xz", ".zst", ".pkl", ".feather", ".npy"}


def read_table(path: Path, context: Context) -> Table:
    if path.name.startswith("~$"):
        raise InputError(f"{path} is the lock file of an open workbook. Give {path.name[2:]}.")
    if not path.is_file():
        raise InputError(f"{path} is a folder." if path.is_dir() else f"There is no file {path}.")
    limits.check_size(str(path), path.stat().st_size, path.stat().st_size)
    try:
        table = _read(path, ending(path), context)
    except (*_UNREADABLE, fastexcel.FastExcelError, pl.exceptions.ComputeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is damaged, or is not what its name says: {reason}") from error
    limits.check_rows(str(path), len(table.lines))
    if table.lines.is_empty() and not context.may_be_a_list:
        raise InputError(f"{path} is empty below its header.")
    return table


def _read(path: Path, kind: str, context: Context) -> Table:
    if kind in _OTHER_FORMATS:
        raise InputError(f"{path}: stepout does not read {kind} files. Save it as CSV or Parquet.")
    if kind in (".jsonl", ".ndjson", ".json"):
        return read_json_lines(path, context.encoding)
    if kind not in (".parquet", ".pq", ".xlsx", ".xlsm", ".mat"):
        return read_delimited(path, context)
    if kind.startswith(".xls"):
        return _read_workbook(str(path), read_bytes(path), context)
    if kind == ".mat":
        cells, header = _matrix(str(path), read_bytes(path)).lazy(), None
    else:
        is_packed = path.suffix.lower() != kind
        cells = pl.scan_parquet(read_bytes(path) if is_packed else path.absolute(), glob=False)
        header = cells.collect_schema().names()
    limits.check_rows(str(path), rows := cells.select(pl.len()).collect().item())
    lines = pl.int_range(1, rows + 1, eager=True)
    return Table(str(path), header, stripped(cells).get_columns(), lines, "row")


def _matrix(name: str, content: bytes) -> pl.DataFrame:
    from scipy.io.matlab import MatReadError, loadmat

    try:
        variables = loadmat(io.BytesIO(content))  # type: ignore[arg-type]
    except (MatReadError, NotImplementedError, ValueError, IndexError, OSError) as error:
        raise InputError(f"{name} is not a whole MATLAB file of version 7 or older.") from error
    found = [value for name, value in variables.items() if not name.startswith("_")]
    if len(found) != 1 or not isinstance(found[0], np.ndarray) or found[0].dtype.kind not in "iuf":
        raise InputError(f"{name} must hold one full matrix of numbers, with a row for each pair.")
    return pl.from_numpy(found[0], orient="row")


def _read_workbook(name: str, content: bytes, context: Context) -> Table:
    limits.check_workbook(name, content)
    book = fastexcel.read_excel(content)
    loaded = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
        for sheet in book.sheet_names
    )
    sheets = [sheet for sheet in loaded if sheet.visible == "visible" and sheet.height]
    if len(tables := [sheet for sheet in sheets if sheet.width > 1] or sheets) != 1:
        names = ", ".join(repr(sheet.name) for sheet in tables)
        raise InputError(f"{name} must have one sheet with a table, and has {names or 'none'}.")
    # Excel keeps a time of the day as a moment of its day zero.
    cells = stripped(tables[0].to_polars().lazy().select(pl.all().str.strip_prefix("1899-12-31 ")))
    filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()
    head = list(map(list, cells[filled.head(HEAD_ROWS)].fill_null("").rows()))
    start, header = find_start(name, head, context)
    above = filled[start] + bool(header)
    lines = pl.int_range(above + 1, len(cells) + 1, eager=True)
    skipped = {"above the table": filled[start]}
    return Table(name, header, cells[above:].get_columns(), lines, "row", skipped).tidied()
