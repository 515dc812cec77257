"""CSV as spreadsheets save it. Rows are numbered as a spreadsheet shows them."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from onceward.lowlevel import Invalid, TooLarge
from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.columns import Header
from scenarios.invoices.files.table import HEADER_WITHIN, Line, Table, find_header
from scenarios.invoices.invoice import RowError

SEPARATORS = ",;\t|"
MAX_LINE = 100_000
# Without quotes, 1,234.50 and 12,50 each make two cells, of which the first is a valid amount.
_SPLIT_AMOUNT = re.compile(r"[^\d,]{0,5}(\d{1,3},\d{3}(\.\d+)?|(\d+|\d{1,3}(\.\d{3})+),\d\d?)\W{0,3}")


def csv_table(text: str, spelling: Spelling) -> Table:
    candidates = (
        (row, next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []), separator)
        for row, line in enumerate(islice(_lines(text), HEADER_WITHIN), 1)
        for separator in SEPARATORS
    )
    header, separator = find_header(candidates, spelling.columns)
    return Table(header, _rows(text, header, separator))


def _rows(text: str, header: Header, separator: str) -> Iterator[Line]:
    row, below = header.row, islice(_lines(text), header.row, None)
    try:
        for row, cells in enumerate(
            csv.reader(below, delimiter=separator, skipinitialspace=True, strict=True), header.row + 1
        ):
            yield row, (separator == "," and _split_amount(row, cells, header)) or cells
    except csv.Error as error:
        raise Invalid(f"Row {row + 1} is not valid CSV ({error}). Look for a quote that is left open.") from None


def _lines(text: str) -> Iterator[str]:
    for line in re.finditer(r"[^\r\n]++(?:\r\n?|\n)?|\r\n?|\n", text):
        if line.end() - line.start() > MAX_LINE:
            raise TooLarge(f"A line of a CSV file holds at most {MAX_LINE:,} characters.")
        yield line[0]


def _split_amount(row: int, cells: list[str], header: Header) -> RowError | None:
    """In a row as long as the header, only a total that has no other amount beside it is suspect."""
    if any(map(str.strip, cells[header.width :])):
        return None
    for place, name in header.amounts.items():
        is_plausible = len(cells) == header.width and (name != "payable" or place + 1 in header.amounts)
        if not is_plausible and _SPLIT_AMOUNT.fullmatch(",".join(cells[place : place + 2]).strip()):
            cause = "seems to run on into the next cell; put quotes round an amount with a comma, or give it decimals"
            return RowError(row=row, column=name, cause=cause)
    return None
