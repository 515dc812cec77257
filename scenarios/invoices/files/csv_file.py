"""CSV as spreadsheets save it. Rows are numbered as a spreadsheet shows them."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from onceward.lowlevel import Invalid, TooLarge
from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.fields import REQUIRED, Parsed, column, keyword, read_fields
from scenarios.invoices.invoice import RowError

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
MAX_LINE = 100_000
# Without quotes, 1,234.50 and 12,50 each make two cells, of which the first is a valid amount.
_SPLIT_AMOUNT = re.compile(r"[^\d,]{0,5}(\d{1,3},\d{3}(\.\d+)?|(\d+|\d{1,3}(\.\d{3})+),\d\d?)\W{0,3}")


def read_csv(text: str, spelling: Spelling) -> Iterator[Parsed]:
    separator, header_row, header = _find_header(list(islice(_lines(text), HEADER_WITHIN)))
    names = [column(heading) for heading in header]
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise Invalid(f"Row {header_row} has more than one column named {', '.join(sorted(repeated))}.")
    row, width = header_row, max(index for index, heading in enumerate(header, 1) if heading.strip())
    try:
        rows = csv.reader(
            islice(_lines(text), header_row, None), delimiter=separator, skipinitialspace=True, strict=True
        )
        for row, cells in enumerate(rows, header_row + 1):
            if any(map(str.strip, cells)) and cells != header:
                yield _read_row(row, width, cells, names, separator, spelling)
    except csv.Error as error:
        raise Invalid(f"Row {row + 1} is not valid CSV ({error}). Look for a quote that is left open.") from None


def _lines(text: str) -> Iterator[str]:
    for line in re.finditer(r"[^\r\n]++(?:\r\n?|\n)?|\r\n?|\n", text):
        if line.end() - line.start() > MAX_LINE:
            raise TooLarge(f"A line of a CSV file holds at most {MAX_LINE:,} characters.")
        yield line[0]


def _read_row(
    row: int, width: int, cells: list[str], names: list[str | None], separator: str, spelling: Spelling
) -> Parsed:
    if any(map(str.strip, cells[width:])):
        return [RowError(row=row, cause="has more cells than the header; put quotes round a value with a separator")]
    index = names.index("payable")
    if separator == "," and _SPLIT_AMOUNT.fullmatch(",".join(cells[index : index + 2]).strip()):
        cause = "seems to run on into the next cell; put quotes round an amount with a comma, or give it decimals"
        return [RowError(row=row, column="payable", cause=cause)]
    values = {name: cell for name, cell in zip(names, cells, strict=False) if name}
    if keyword(values.get("supplier", "")) in ("total", "totals", "sum") and not values.get("number", "").strip():
        return []
    return read_fields(row, values, spelling)


def _find_header(lines: list[str]) -> tuple[str, int, list[str]]:
    """The first line that names every required column, under whichever separator makes it do so."""
    closest: set[str | None] = set()
    for row, line in enumerate(lines, 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            found = set(map(column, set(cells)))
            if found.issuperset(REQUIRED):
                return separator, row, cells
            closest = max(closest, found, key=len)
    missing = ", ".join(name for name in REQUIRED if name not in closest)
    raise Invalid(f"No header in the first {HEADER_WITHIN} rows names every required column. Missing: {missing}.")
