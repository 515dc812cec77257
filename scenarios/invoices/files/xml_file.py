"""What is read from an e-invoice."""

import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from onceward.lowlevel import Invalid, Json, fold
from scenarios.invoices.files.cells import Spelling, read_date
from scenarios.invoices.files.fields import MAX_CELL, Parsed, validated
from scenarios.invoices.files.xml_document import Document, amount, parse
from scenarios.invoices.invoice import COMMERCIAL, CREDIT_NOTE, CREDIT_TYPES, MAX_CORRECTED, MAX_DESCRIPTION, Row
from scenarios.invoices.taxes import treatment

_DIRECT_DEBITS = {"49", "59"}
"""In UNTDID 4461."""
_CENT = Decimal("0.01")


@dataclass(frozen=True)
class _Rate:
    """The sum of all lines, allowances and charges that are taxed alike."""

    net: Decimal
    tax: Decimal
    category: str | None
    percent: Decimal

    def as_a_line(self) -> Json:
        name = treatment(self.category[:20], self.percent) if self.category else None
        return {"amount": self.net, "tax": self.tax, "treatment": name}

    def doubts(self) -> list[str]:
        """By BR-CO-17, as loosely as the standard's own validator checks it."""
        is_off = abs(self.net * self.percent / 100 - self.tax) > 1
        return [f"A tax of {self.tax} is not {self.percent.normalize():f}% of {self.net}."] * is_off


def read_xml(data: bytes) -> Parsed:
    document = Document(parse(data))
    document.currency = document.one("currency")
    payable, rates = amount("payable", document.one("payable")), _rates(document)
    supplier = document.one(
        "trading name" if not document.texts("supplier") and document.texts("trading name") else "supplier"
    )
    payee, own_names = (
        document.first("payee"),
        {fold(name[:255]) for name in (supplier, *document.texts("trading name"))},
    )
    accounts = document.texts("account") + document.texts("other account")
    fields = {
        "supplier": supplier,
        "number": document.one("number"),
        "currency": document.currency,
        "issued": _day(document.one("issued")),
        "due": max(map(_day, document.due_dates()), default=None),
        "terms": _shortened("\n".join(document.texts("terms")), MAX_CELL),
        "payable": payable,
        "prepaid": document.total("gross") - payable if _is_minimal(document) else document.total("prepaid"),
        "tax": _tax(document) if document.texts("tax") else None,
        "description": " ".join("; ".join(document.texts("item")).split())[:MAX_DESCRIPTION] or None,
        "type_code": CREDIT_NOTE if document.is_a_credit_note else document.first("type") or COMMERCIAL,
        "bank_accounts": sorted({"".join(each.upper().split()) for each in accounts}),
        "vat_id": _shortened(document.vat_id(), 255),
        "lines": [rate.as_a_line() for rate in rates],
        "corrects": [number[:255] for number in dict.fromkeys(document.texts("corrects"))][:MAX_CORRECTED],
        "direct_debit": bool(_DIRECT_DEBITS.intersection(document.texts("means"))),
        "order": _shortened(document.first("order"), 255),
        "buyer": _shortened(document.first("buyer", "buyer's trading name"), 255),
        "payee": _shortened(payee, 255) if payee and fold(payee[:255]) not in own_names else None,
        "is_test": document.first("test") in ("true", "1"),
        "discrepancies": _discrepancies(document, rates) + [doubt for rate in rates for doubt in rate.doubts()],
    }
    parsed = validated(1, fields, document.content)
    if isinstance(parsed, Row) and parsed.invoice.type_code in CREDIT_TYPES and parsed.invoice.total < 0:
        parsed.invoice.discrepancies.append(
            "It is a credit note for less than nothing, which may mean that it is owed."
        )
    return parsed


def _shortened(text: str | None, most: int) -> str | None:
    return (text or "")[:most] or None


def _day(text: str) -> date:
    try:
        return read_date(re.sub(r"(Z|[+-]\d\d:\d\d)$", "", text), Spelling())  # xsd:date may end in a time zone
    except ValueError as error:
        raise Invalid(f"In this e-invoice, {error}.") from None


def _tax(document: Document) -> Decimal:
    """It is stated again where the currency for tax is the invoice's own."""
    return sum({amount("tax", text) for text in document.texts("tax")}, Decimal(0))


def _rates(document: Document) -> list[_Rate]:
    """Without any that are in another currency, stated twice, or of nothing."""
    rates = (
        _Rate(
            document.total("taxable", node),
            document.total("its tax", node),
            next(iter(document.texts("category", node)), None),
            document.total("rate", node),
        )
        for node in document.nodes("breakdown")
        if document.texts("taxable", node)
    )
    found = [rate for rate in rates if rate.net or rate.tax]
    adds_up = sum(rate.net for rate in found) == document.total("net")
    return found if adds_up else list(dict.fromkeys(found))


def _profile(document: Document) -> str:
    return (document.first("profile") or "").lower().rpartition(":")[2]


def _is_minimal(document: Document) -> bool:
    """Factur-X MINIMUM has no sum of lines and no prepaid amount."""
    return _profile(document) == "minimum" and bool(document.texts("gross"))


def _discrepancies(document: Document, rates: list[_Rate]) -> list[str]:
    """The standard's rules BR-CO-10 and 13 to 16, as far as the document's profile has their terms.

    The extended profile allows a cent for each line, and XRechnung's extension adds what is owed to others.
    """
    total, lines = document.total, document.line_amounts()
    owed = total("gross") - total("prepaid") + total("rounding") + total("owed to others")
    sums = [("Net and tax", total("net") + _tax(document), "gross", total("gross"))]
    if not _is_minimal(document):
        net = total("lines") - total("allowances") + total("charges")
        sums = [("Lines, allowances and charges", net, "net", total("net")), *sums]
        sums += [("Gross, prepaid and rounding", owed, "payable", total("payable"))]
    if _profile(document) not in ("minimum", "basicwl"):
        sums = [("The lines", sum(lines, Decimal(0)), "line total", total("lines")), *sums]
    if rates:
        sums += [("The amounts at each rate", sum((rate.net for rate in rates), Decimal(0)), "net", total("net"))]
        sums += [("The taxes at each rate", sum((rate.tax for rate in rates), Decimal(0)), "tax", _tax(document))]
    tolerance = _CENT * len(lines) * (_profile(document) == "extended")
    return [
        f"{parts} add up to {computed}, but the {name} amount is {stated}."
        for parts, computed, name, stated in sums
        if abs(computed - stated) > (0 if name == "payable" else tolerance)
    ]
