"""Excel workbooks. A cell is read as the sheet shows it, and a formula by the value that was saved with it."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any

import openpyxl

from onceward.lowlevel import Invalid, TooLarge
from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.table import HEADER_WITHIN, Cell, Line, Table, find_header

MAX_UNPACKED = 64 * 2**20
MAX_SHARED = 16 * 2**20
"""Of a part other than a sheet, since those are read whole."""
MAX_COLUMNS = 200
LAST_ROW = 1_048_576


def workbook_table(data: bytes, spelling: Spelling) -> Table:
    """Of the one visible sheet that has the columns."""
    tables, refusals = {}, []
    for sheet in _open(data).worksheets:
        if sheet.sheet_state == "visible":
            top = ((row, list(map(str, cells)), None) for row, cells in islice(_rows(sheet), HEADER_WITHIN))
            try:
                header, _ = find_header(top, spelling.columns)
            except Invalid as refusal:
                refusals.append(refusal)
            else:
                below: Iterator[Line] = islice(_rows(sheet), header.row, None)
                tables[sheet.title] = Table(header, below)
    if len(tables) > 1:
        raise Invalid(f"The sheets {' and '.join(map(repr, tables))[:200]} each hold invoices. Hide all but one.")
    if not tables:
        raise max(refusals, key=_how_close, default=Invalid("This workbook shows no sheet."))
    return next(iter(tables.values()))


def _how_close(refusal: Invalid) -> int:
    found = refusal.members.get("found", MAX_COLUMNS)
    return found if isinstance(found, int) else 0


def _open(data: bytes) -> Any:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            sizes = {part.filename: part.file_size for part in archive.infolist()}
    except zipfile.BadZipFile:
        sizes = {}
    if "xl/workbook.xml" not in sizes:
        raise Invalid("This is a ZIP archive, and no whole .xlsx workbook. Save the sheet as CSV or .xlsx.")
    shared = (size for name, size in sizes.items() if "worksheets/" not in name and name.endswith(".xml"))
    if sum(sizes.values()) > MAX_UNPACKED or sum(shared) > MAX_SHARED:
        raise TooLarge(
            f"A workbook unpacks to at most {MAX_UNPACKED >> 20} MiB, {MAX_SHARED >> 20} of them outside its sheets."
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # about features that it drops
            return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    except Exception as error:
        raise _damaged(error) from None


def _rows(sheet: Any) -> Iterator[tuple[int, list[Cell]]]:
    sheet.reset_dimensions()  # some writers state them wrongly
    try:
        for row, cells in enumerate(islice(sheet.iter_rows(), LAST_ROW), 1):
            yield row, [_shown(cell.value, cell.number_format) for cell in cells[:MAX_COLUMNS]]
    except Exception as error:
        raise _damaged(error) from None


def _damaged(error: Exception) -> Invalid:
    return Invalid(f"This workbook is damaged ({type(error).__name__}). Open it, and save it again.")


def _shown(value: object, number_format: str | None) -> Cell:
    match value:
        case None:
            return ""
        case date():
            return value.strftime("%Y-%m-%d")
        case bool():
            return str(value)
        case int() | float() if "%" in (number_format or ""):
            return f"{value:.4%}"
        case int() | float() if abs(value) >= 1e15:  # Excel keeps 15 digits
            return f"{value:.5E}"
        case int() if re.fullmatch("00+", number_format or ""):
            return str(value).zfill(len(number_format or ""))
        case int() | float():
            return Decimal(f"{value:.15g}")
        case _:
            return str(value)
