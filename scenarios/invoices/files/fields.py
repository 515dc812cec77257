"""One row of a table, or one JSON object, as an invoice."""

import re
from collections.abc import Mapping
from decimal import Decimal

from pydantic import ValidationError

from onceward.lowlevel import causes, fold
from scenarios.invoices.files.cells import Spelling, read_amount, read_date
from scenarios.invoices.invoice import COMMERCIAL, CREDIT_NOTE, Invoice, Row, RowError
from scenarios.shared.money import decimals

MAX_ROWS = 10_000
MAX_CELL = 2000
LONGEST_KEYWORD = 100
REQUIRED = ("supplier", "number", "issued", "currency", "payable")
COLUMNS = (*REQUIRED, "due", "description", "type")
_ALIASES = {
    **dict.fromkeys(("documenttype", "doctype", "invoicetype", "transactiontype", "typecode", "kind"), "type"),
    "duedate": "due",
}

type Parsed = Row | list[RowError]


def keyword(cell: str) -> str:
    """A cell, for comparing with words that are known. A long one is none of them, and can be slow to fold."""
    return fold(cell.strip()[:LONGEST_KEYWORD])


def column(heading: str) -> str | None:
    name = re.sub(r"[\W_]", "", keyword(heading))
    return name if name in COLUMNS else _ALIASES.get(name)


def read_fields(row: int, cells: Mapping[str, object], spelling: Spelling) -> Parsed:
    values: dict[str, object] = {}
    errors = []
    for name in COLUMNS:
        cell = cells.get(name)
        cell = cell.strip() if isinstance(cell, str) else cell
        try:
            if cell is None or cell == "":
                if name in REQUIRED:
                    raise ValueError("is missing")
            elif name != "payable" or "currency" in values:
                values["type_code" if name == "type" else name] = _read(name, cell, values, spelling)
        except ValueError as error:
            errors.append(RowError(row=row, column=name, cause=str(error)))
    return errors or validated(row, values)


def validated(row: int, values: Mapping[str, object], content: str | None = None) -> Parsed:
    try:
        return Row(row=row, invoice=Invoice.model_validate(values), content=content)
    except ValidationError as error:
        return [RowError(row=row, column=field, cause=cause) for field, cause in causes(error.errors())]


def _read(name: str, cell: object, earlier: Mapping[str, object], spelling: Spelling) -> object:
    if isinstance(cell, Decimal) and name in ("payable", "number"):
        return cell if name == "payable" else str(cell)
    if not isinstance(cell, str):
        raise ValueError("must be a number or text" if name == "payable" else "must be text")
    match name:
        case _ if len(cell) > MAX_CELL:
            raise ValueError(f"is longer than {MAX_CELL:,} characters")
        case "issued" | "due":
            return read_date(cell, spelling)
        case "currency":
            decimals(cell.upper())
            return cell.upper()
        case "payable":
            return read_amount(cell, str(earlier["currency"]), spelling)
        case "number" if re.fullmatch(r"\d[.,]\d+E\+\d+", cell):
            raise ValueError(f"a spreadsheet has rounded this to {cell[:40]}; format the column as text")
        case "type":
            return _type_code(cell)
        case _:
            return cell.replace("\r\n", "\n")


def _type_code(cell: str) -> str:
    if "credit" in keyword(cell):
        return CREDIT_NOTE
    if keyword(cell) in ("invoice", "bill"):
        return COMMERCIAL
    if re.fullmatch(r"[0-9]{1,3}", cell):
        return cell
    raise ValueError("must be invoice, credit note or a UNTDID 1001 code")
