"""Bills and credit notes as Xero writes them, and whether one in its books is the one that a request asks for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal

from onceward.lowlevel import DRAFT, Json, fold
from scenarios.invoices.booking import Bill, BookedLine
from scenarios.invoices.settings import XeroSettings
from scenarios.invoices.taxes import in_words

GONE = ("DELETED", "VOIDED")
BESIDE = "Beside"
"""In a request, `Bill.beside`. It is not sent."""


@dataclass(frozen=True)
class Kind:
    type: str
    plural: str
    """Its endpoint, and the list in a body."""
    id: str
    number: str


BILLS = Kind("ACCPAY", "Invoices", "InvoiceID", "InvoiceNumber")
CREDITS = Kind("ACCPAYCREDIT", "CreditNotes", "CreditNoteID", "CreditNoteNumber")


def kind_of(document: Json) -> Kind:
    return CREDITS if document["Type"] == CREDITS.type else BILLS


def id_of(document: Json) -> str:
    return str(document.get(CREDITS.id) or document[BILLS.id])


def request_for(bill: Bill, settings: XeroSettings) -> Json:
    kind = CREDITS if bill.is_credit else BILLS

    def item(line: BookedLine) -> Json:
        usual = f"Invoice {bill.number}" + ("" if line is bill.lines[0] else f", {in_words(line.treatment)}")
        fields = {
            "Description": line.description or usual,
            "Quantity": 1,
            "UnitAmount": str(line.amount),
            "AccountCode": line.account or settings.account_code,
            "TaxType": line.tax_code,
            "TaxAmount": None if line.tax is None else str(line.tax),
        }
        return _given(fields)

    fields = {
        "Type": kind.type,
        "Contact": {"Name": bill.supplier},
        kind.number: bill.number,
        "Date": bill.issued.isoformat(),
        "DueDate": None if bill.is_credit else bill.due.isoformat(),
        "CurrencyCode": bill.currency,
        "Status": settings.status,
        "LineAmountTypes": "Inclusive" if bill.lines[0].tax is None else "Exclusive",
        "LineItems": list(map(item, bill.lines)),
        BESIDE: list(bill.beside) or None,
    }
    return _given(fields)


def reversal_of(request: Json, number: str, day: date, beside: Sequence[str]) -> Json:
    was, kind = kind_of(request), BILLS if kind_of(request) is CREDITS else CREDITS
    lines = [line | {"Description": f"Reverses {request[was.number]}"} for line in request["LineItems"]]
    days = {"Date": day.isoformat(), "DueDate": day.isoformat() if kind is BILLS else None}
    own = {"Type": kind.type, was.number: None, kind.number: number, "LineItems": lines, BESIDE: list(beside)}
    return _given(request | days | own)


def as_a_draft(request: Json, key: str) -> Json | None:
    """None if Xero, which keeps two decimals, would round an amount."""
    lines = []
    for line in request["LineItems"]:
        amounts = {name: Decimal(line[name]) for name in ("UnitAmount", "TaxAmount") if name in line}
        if any(amount != round(amount, 2) for amount in amounts.values()):
            return None
        # Below money.LIMIT an amount has at most 14 digits, which a float prints exactly.
        lines.append(line | {name: float(amount) for name, amount in amounts.items()})
    lines[0]["Description"] += f"\n[{key}]"
    return _given(request | {"Status": "DRAFT", "LineItems": lines, BESIDE: None})


def carries(bill: Json, start_of_key: str) -> bool:
    """A key is the description's last line, in brackets."""
    descriptions = (line.get("Description", "") for line in bill.get("LineItems", []))
    return any(text.rpartition("\n")[2].startswith(f"[{start_of_key}") for text in descriptions)


def is_this_bill(bill: Json, key: str, request: Json) -> bool:
    """Of a bill that this work made: whether it is in the books, and is what the request asks for."""
    if id_of(bill) == request.get(DRAFT):
        return bill["Status"] not in ("DRAFT", "DELETED")
    if carries(bill, f"{key}]"):
        booked = bill["Status"] not in ("DRAFT", "DELETED")
    else:  # from before a restore, or from an earlier version of the invoice
        booked = bill["Status"] not in GONE and (bill["Status"] != "DRAFT" or request["Status"] == "DRAFT")
    return booked and _says_the_same(bill, request)


def is_alike(bill: Json, request: Json) -> bool:
    def identity(each: Json) -> tuple[str, str]:
        return fold(each["Contact"].get("Name", "")), fold(each.get(kind_of(each).number, ""))

    is_expected = any(carries(bill, f"{work_id}-") for work_id in request.get(BESIDE, []))
    return identity(bill) == identity(request) and bill["Status"] not in GONE and not is_expected


def _says_the_same(bill: Json, request: Json) -> bool:
    held, wanted = bill["LineItems"], request["LineItems"]
    added = _sum(wanted, "TaxAmount") if request["LineAmountTypes"] == "Exclusive" else 0
    pairs = [
        (Decimal(str(bill["Total"])), _sum(wanted, "UnitAmount") + added),
        (bill["CurrencyCode"], request["CurrencyCode"]),
        *((_day(bill.get(name, "")), request[name]) for name in ("Date", "DueDate") if name in request),
        (held[0].get("Description", "").rpartition("\n")[0], wanted[0]["Description"]),
    ]
    if "TaxAmount" in wanted[0]:
        pairs.append((_sum(held, "TaxAmount"), _sum(wanted, "TaxAmount")))
    return all(theirs == ours for theirs, ours in pairs)


def _sum(lines: list[Json], name: str) -> Decimal:
    return sum((Decimal(str(line.get(name, 0))) for line in lines), Decimal(0))


def _day(text: str) -> str | None:
    """Xero writes a date as /Date(MILLISECONDS+0000)/."""
    found = re.match(r"/Date\((\d+)", text)
    return datetime.fromtimestamp(int(found[1]) / 1000, UTC).date().isoformat() if found else None


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
