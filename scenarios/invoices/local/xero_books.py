"""What Xero's books accept, and the arithmetic that it does on a bill or a credit note."""

from collections.abc import Container
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Decimal

from onceward.kit import Json

TAX_RATES = {
    "INPUT5": 5,
    "INPUT7": 7,
    "INPUT19": 19,
    "INPUT20": 20,
    "EXEMPTINPUT": 0,
    "ZERORATEDINPUT": 0,
    "REVERSECHARGES": 0,
    "ECACQUISITIONS": 0,
    "NONE": 0,
}
"""The organisation's tax types, with their percentages."""
_OF_THE_ACCOUNT = "INPUT20"
_UNAPPROVED = ("DRAFT", "SUBMITTED", "AUTHORISED", "DELETED")
_MOVES = {"DRAFT": _UNAPPROVED, "SUBMITTED": _UNAPPROVED, "AUTHORISED": ("AUTHORISED", "VOIDED")}


def number_of(document: Json) -> str:
    return str(document.get("InvoiceNumber") or document.get("CreditNoteNumber", ""))


def objections(before: Json, change: Json, kind: str, accounts: Container[str]) -> list[str]:
    if before and change.get("Status", before["Status"]) not in _MOVES.get(before["Status"], ()):
        return ["Invoice not of valid status for modification"]
    bill: Json = {"Status": "DRAFT", **before, **change}
    lines, unchecked = bill.get("LineItems", []), bill["Status"] in ("DRAFT", "DELETED", "VOIDED")
    if strange := [code for line in lines if (code := line.get("TaxType", _OF_THE_ACCOUNT)) not in TAX_RATES]:
        return [f"The TaxType code '{strange[0]}' does not exist or cannot be used for this type of transaction."]
    checks = {
        "Only what suppliers send is modelled here.": bill.get("Type") == kind,
        "A Contact must be specified.": 0 < len(bill.get("Contact", {}).get("Name", "")) <= 255,
        "The invoice number is too long.": len(number_of(bill)) <= 255,
        "The DueDate must be specified.": "DueDate" in bill or bill["Status"] != "AUTHORISED" or kind != "ACCPAY",
        "Each line needs a description.": lines and all(0 < len(x.get("Description", "")) <= 4000 for x in lines),
        "The account code is not valid.": unchecked or all(line.get("AccountCode") in accounts for line in lines),
        "The total must not be negative.": worked_out(bill)["Total"] >= 0,
    }
    return [message for message, holds in checks.items() if not holds]


def worked_out(bill: Json) -> Json:
    """A line's tax is what it states, or else its type's rate, or else its account's."""
    is_inclusive = bill.get("LineAmountTypes") == "Inclusive"
    lines = [_line(line, is_inclusive) for line in bill.get("LineItems", [])]
    amounts, tax = (sum((line[name] for line in lines), Decimal(0)) for name in ("LineAmount", "TaxAmount"))
    net = amounts - tax if is_inclusive else amounts
    return bill | {"LineItems": lines, "SubTotal": net, "TotalTax": tax, "Total": net + tax}


def _line(line: Json, is_inclusive: bool) -> Json:
    amount, tax_type = _cents(line.get("UnitAmount", 0)) * line.get("Quantity", 1), line.get("TaxType", _OF_THE_ACCOUNT)
    rate = TAX_RATES[tax_type]
    tax = line.get("TaxAmount", amount * rate / (100 + rate * is_inclusive))
    return line | {"LineAmount": amount, "TaxType": tax_type, "TaxAmount": _cents(tax)}


def _cents(amount: object) -> Decimal:
    return Decimal(str(amount)).quantize(Decimal("0.01"), ROUND_HALF_UP)


def dated(bill: Json) -> Json:
    days = {name: bill[name] for name in ("Date", "DueDate") if name in bill}
    return (
        bill
        | {name: _ms_date(day) for name, day in days.items()}
        | {f"{name}String": f"{day}T00:00:00" for name, day in days.items()}
    )


def _ms_date(day: str) -> str:
    midnight = datetime.combine(date.fromisoformat(day), datetime.min.time(), UTC)
    return f"/Date({int(midnight.timestamp() * 1000)}+0000)/"
