"""One row of a table, or one JSON object, as an invoice."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from pydantic import ValidationError

from onceward.lowlevel import Json, causes
from scenarios.invoices.files.cells import Spelling, read_amount, read_date
from scenarios.invoices.files.columns import FIELDS, REQUIRED, keyword
from scenarios.invoices.invoice import COMMERCIAL, CORRECTION, CREDIT_NOTE, Invoice, Row, RowError
from scenarios.shared.money import decimals

MAX_ROWS = 10_000
MAX_CELL = 2000
_MOST_TAX = Decimal("0.25")
"""Of the total. The highest rate of VAT, 27%, is a little over a fifth."""
_AMOUNTS = ("payable", "tax", "paid")
_STORED_AS = {"type": "type_code", "iban": "bank_accounts", "paid": "prepaid"}

type Parsed = Row | list[RowError]


def read_fields(
    row: int,
    cells: Mapping[str, object],
    spelling: Spelling,
    *,
    payable_is_a_total: bool = False,
    lines: Sequence[Json] = (),
) -> Parsed:
    values: dict[str, Any] = {}
    errors = []
    for name in FIELDS:
        cell = cells.get(name)
        cell = cell.strip() if isinstance(cell, str) else cell
        try:
            if cell is None or cell == "":
                if name in REQUIRED:
                    raise ValueError("is missing")
            elif name not in _AMOUNTS or "currency" in values:
                values[_STORED_AS.get(name, name)] = _read(name, cell, values, spelling)
        except ValueError as error:
            errors.append(RowError(row=row, column=name, cause=str(error)))
    if errors:
        return errors
    parsed = validated(row, {"type_code": CORRECTION if "corrects" in values else COMMERCIAL, "lines": lines} | values)
    return _checked(parsed, payable_is_a_total) if isinstance(parsed, Row) else parsed


def _checked(row: Row, payable_is_a_total: bool) -> Row:
    invoice, row.is_from_fields = row.invoice, True
    if payable_is_a_total:
        invoice.payable -= invoice.prepaid
    if invoice.tax and invoice.total and not 0 < invoice.tax / invoice.total <= _MOST_TAX:
        invoice.discrepancies.append(f"A tax of {invoice.tax} is not likely in a total of {invoice.total}.")
    return row


def validated(row: int, values: Mapping[str, object], content: str | None = None) -> Parsed:
    try:
        return Row(row=row, invoice=Invoice.model_validate(values), content=content)
    except ValidationError as error:
        return [RowError(row=row, column=field, cause=cause) for field, cause in causes(error.errors())]


def _read(name: str, cell: object, earlier: Mapping[str, object], spelling: Spelling) -> object:
    if isinstance(cell, Decimal) and name in (*_AMOUNTS, "number", "account", "order", "corrects", "type"):
        return cell if name in _AMOUNTS else _read(name, str(cell), earlier, spelling)
    if not isinstance(cell, str):
        raise ValueError("must be a number or text" if name in _AMOUNTS else "must be text")
    match name:
        case _ if len(cell) > MAX_CELL:
            raise ValueError(f"is longer than {MAX_CELL:,} characters")
        case "issued" | "due":
            return read_date(cell, spelling)
        case "currency":
            decimals(cell.upper())
            return cell.upper()
        case _ if name in _AMOUNTS:
            return read_amount(cell, str(earlier["currency"]), spelling)
        case "number" if re.fullmatch(r"\d[.,]\d+E\+\d+", cell):
            raise ValueError(f"a spreadsheet has rounded this to {cell[:40]}; format the column as text")
        case "type":
            return _type_code(cell)
        case "iban" | "corrects":
            return [cell]
        case _:
            return cell.replace("\r\n", "\n")


def _type_code(cell: str) -> str:
    if "credit" in keyword(cell):
        return CREDIT_NOTE
    if keyword(cell) in ("invoice", "bill"):
        return COMMERCIAL
    if keyword(cell) in ("correction", "corrected invoice"):
        return CORRECTION
    if re.fullmatch(r"[0-9]{1,3}", cell):
        return cell
    raise ValueError("must be invoice, credit note, correction or a UNTDID 1001 code")
