"""The rows under a header, from any kind of spreadsheet: one for each invoice, or one for each of its lines."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from onceward.lowlevel import Invalid, Json, TooLarge
from scenarios.invoices.files.cells import Spelling, read_amount
from scenarios.invoices.files.columns import REQUIRED, Header, keyword, names_in
from scenarios.invoices.files.fields import MAX_ROWS, Parsed, read_fields
from scenarios.invoices.files.lines import joined
from scenarios.invoices.invoice import Invoice, RowError
from scenarios.shared.money import exact

HEADER_WITHIN = 50
MAX_LINES = 10 * MAX_ROWS
_PAID = ("paid", "paid in full", "part paid", "partially paid", "settled", "bezahlt")
_VOID = ("void", "voided", "deleted", "cancelled", "canceled", "storniert")

type Cell = str | Decimal
type Line = tuple[int, Sequence[Cell] | RowError]
"""A row's number as a spreadsheet shows it, and its cells or what is wrong with them."""


@dataclass(frozen=True)
class Table:
    header: Header
    lines: Iterable[Line]


def find_header[T](candidates: Iterable[tuple[int, Sequence[str], T]], mapping: Mapping[str, str]) -> tuple[Header, T]:
    """The first that names every required column."""
    closest: set[str] = set()
    for row, headings, origin in candidates:
        if (names := names_in(headings, mapping)).issuperset(REQUIRED):
            return Header.of(row, headings, mapping), origin
        closest = max(closest, names, key=len)
    missing = ", ".join(name for name in REQUIRED if name not in closest)
    raise Invalid(
        f"No header in the first {HEADER_WITHIN} rows names every required column. Missing: {missing}."
        " Rename a column, or map it.",
        found=len(closest),
    )


def read_table(table: Table, spelling: Spelling) -> Iterator[Parsed]:
    header, rows = table.header, _rows(table)
    read = partial(_read, header, spelling)
    if "line" not in header.places:
        for row, cells in rows:
            yield [cells] if isinstance(cells, RowError) else read(row, cells)
        return
    invoices: dict[tuple[str, ...], list[tuple[int, dict[str, Cell]]]] = {}
    for row, cells in rows:
        if isinstance(cells, RowError):  # nothing shows whose line it is, and that invoice would be short of it
            raise Invalid(f"In {cells}.")
        identity = (keyword(str(cells.get(name, ""))) for name in ("supplier", "type"))
        invoices.setdefault((*identity, str(cells.get("number", "")).strip().casefold()), []).append((row, cells))
    unnamed = (
        row for (supplier, _, number), lines in invoices.items() if not (supplier and number) for row, _ in lines
    )
    if (stray := next(unnamed, None)) and "payable" not in header.places:
        raise Invalid(f"Row {stray} has no supplier or number, and with no total to check, any invoice could lack it.")
    for lines in invoices.values():
        yield joined(lines, read, "payable" in header.places, spelling)


def _rows(table: Table) -> Iterator[tuple[int, dict[str, Cell] | RowError]]:
    header, width = table.header, table.header.width
    for count, (row, cells) in enumerate(line for line in table.lines if not _is_filler(line[1], header)):
        if count >= MAX_LINES:
            raise TooLarge(f"A table holds at most {MAX_LINES:,} rows. Split the file.")
        if isinstance(cells, RowError):
            yield row, cells
        elif any(str(cell).strip() for cell in cells[width:]):
            yield (
                row,
                RowError(row=row, cause="has more cells than the header; put quotes round a value with a separator"),
            )
        else:
            yield row, {name: cells[place] for name, place in header.places.items() if place < len(cells)}


def _is_filler(cells: Sequence[Cell] | RowError, header: Header) -> bool:
    """An empty row, the header again, or a total row."""
    if isinstance(cells, RowError):
        return False
    first, place = next((cell for cell in cells if str(cell).strip()), None), header.places["number"]
    has_no_number = not str(cells[place] if place < len(cells) else "").strip()
    return (
        first is None
        or cells == header.headings
        or (has_no_number and keyword(str(first)) in ("total", "totals", "sum"))
    )


def _read(
    header: Header, spelling: Spelling, row: int, cells: Mapping[str, Cell], lines: Sequence[Json] = ()
) -> Parsed:
    if (status := keyword(str(cells.get("status", "")))) in _VOID:
        return [RowError(row=row, column="status", cause=f"is {status}")]
    parsed = read_fields(row, cells, spelling, payable_is_a_total=header.payable_is_a_total, lines=lines)
    if isinstance(parsed, list):
        return parsed
    try:
        _note_what_is_paid(parsed.invoice, cells.get("outstanding", ""), spelling)
    except ValueError as error:
        return [RowError(row=row, column="outstanding", cause=str(error))]
    if status in _PAID and not parsed.invoice.prepaid:
        parsed.invoice.discrepancies.append(f"Its status is {status}.")
    return parsed


def _note_what_is_paid(invoice: Invoice, outstanding: Cell, spelling: Spelling) -> None:
    if invoice.prepaid or not str(outstanding).strip():
        return
    left = outstanding if isinstance(outstanding, Decimal) else read_amount(outstanding, invoice.currency, spelling)
    left = exact(left, invoice.currency).copy_sign(invoice.payable)
    if abs(left) > abs(invoice.payable):
        invoice.discrepancies.append(f"What is outstanding, {left}, is more than its total.")
    else:
        invoice.payable, invoice.prepaid = left, invoice.payable - left
