"""EN 16931 e-invoices in their two syntaxes, UBL and CII. BT-n are the standard's business terms."""

import hashlib
import re
from dataclasses import dataclass
from decimal import Decimal
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from onceward.lowlevel import Invalid, TooLarge
from scenarios.invoices.files.cells import Spelling, read_date
from scenarios.invoices.files.fields import Parsed, validated
from scenarios.invoices.invoice import COMMERCIAL, CREDIT_NOTE

MAX_TAGS = 500_000
MAX_ATTRIBUTES = 300_000
MAX_NAMESPACE = 200
# The parser copies a namespace into every name that uses it.
_LONG_NAMESPACE = re.compile(rb"""xmlns(:[^\s=:]*)?\s*=\s*("[^"]{%d}|'[^']{%d})""" % ((MAX_NAMESPACE + 1,) * 2))

_UBL = "urn:oasis:names:specification:ubl:schema:xsd:"
_CII = "urn:un:unece:uncefact:data:standard:"
_TRADE = "SupplyChainTradeTransaction"
_SETTLEMENT = f"{_TRADE}/ApplicableHeaderTradeSettlement"
_SUMS = f"{_SETTLEMENT}/SpecifiedTradeSettlementHeaderMonetarySummation"
_LINE = f"{_TRADE}/IncludedSupplyChainTradeLineItem"

# term: (its code, its path in UBL, its path in CII)
_TERMS = {
    "number": ("BT-1", "ID", "ExchangedDocument/ID"),
    "issued": ("BT-2", "IssueDate", "ExchangedDocument/IssueDateTime/DateTimeString"),
    "type": ("BT-3", "InvoiceTypeCode", "ExchangedDocument/TypeCode"),
    "currency": ("BT-5", "DocumentCurrencyCode", f"{_SETTLEMENT}/InvoiceCurrencyCode"),
    "due": ("BT-9", "DueDate", f"{_SETTLEMENT}/SpecifiedTradePaymentTerms/DueDateDateTime/DateTimeString"),
    "supplier": (
        "BT-27",
        "AccountingSupplierParty/Party/PartyLegalEntity/RegistrationName",
        f"{_TRADE}/ApplicableHeaderTradeAgreement/SellerTradeParty/Name",
    ),
    "account": (
        "BT-84",
        "PaymentMeans/PayeeFinancialAccount/ID",
        f"{_SETTLEMENT}/SpecifiedTradeSettlementPaymentMeans/PayeePartyCreditorFinancialAccount/IBANID",
    ),
    "lines": ("BT-106", "LegalMonetaryTotal/LineExtensionAmount", f"{_SUMS}/LineTotalAmount"),
    "allowances": ("BT-107", "LegalMonetaryTotal/AllowanceTotalAmount", f"{_SUMS}/AllowanceTotalAmount"),
    "charges": ("BT-108", "LegalMonetaryTotal/ChargeTotalAmount", f"{_SUMS}/ChargeTotalAmount"),
    "net": ("BT-109", "LegalMonetaryTotal/TaxExclusiveAmount", f"{_SUMS}/TaxBasisTotalAmount"),
    "tax": ("BT-110", "TaxTotal/TaxAmount", f"{_SUMS}/TaxTotalAmount"),
    "gross": ("BT-112", "LegalMonetaryTotal/TaxInclusiveAmount", f"{_SUMS}/GrandTotalAmount"),
    "prepaid": ("BT-113", "LegalMonetaryTotal/PrepaidAmount", f"{_SUMS}/TotalPrepaidAmount"),
    "rounding": ("BT-114", "LegalMonetaryTotal/PayableRoundingAmount", f"{_SUMS}/RoundingAmount"),
    "payable": ("BT-115", "LegalMonetaryTotal/PayableAmount", f"{_SUMS}/DuePayableAmount"),
    "line": (
        "BT-131",
        "InvoiceLine/LineExtensionAmount",
        f"{_LINE}/SpecifiedLineTradeSettlement/SpecifiedTradeSettlementLineMonetarySummation/LineTotalAmount",
    ),
    "item": ("BT-153", "InvoiceLine/Item/Name", f"{_LINE}/SpecifiedTradeProduct/Name"),
}
_ROOTS = {
    f"{{{_UBL}Invoice-2}}Invoice": False,
    f"{{{_UBL}CreditNote-2}}CreditNote": False,
    f"{{{_CII}CrossIndustryInvoice:100}}CrossIndustryInvoice": True,
}


@dataclass
class _Document:
    root: Element
    currency: str = ""

    def texts(self, term: str) -> list[str]:
        """A term's values, less any in another currency (the tax total may be repeated in one)."""
        _, ubl, cii = _TERMS[term]
        path = "/".join(f"{{*}}{name}" for name in (cii if _ROOTS[self.root.tag] else ubl).split("/"))
        found = [node for node in self.root.iterfind(path) if node.get("currencyID", self.currency) == self.currency]
        return [text for node in found if (text := (node.text or "").strip())]

    @property
    def content(self) -> str:
        """The same however the file is indented, encoded or prefixed."""
        hashed = hashlib.sha256()
        for node in self.root.iterfind(".//*"):
            hashed.update(repr((node.tag, sorted(node.attrib.items()), " ".join((node.text or "").split()))).encode())
        return f"{'cii' if _ROOTS[self.root.tag] else 'ubl'}:{hashed.hexdigest()[:32]}"

    def one(self, term: str) -> str:
        values = set(self.texts(term))
        if len(values) != 1:
            problem = "more than one" if values else "no"
            raise Invalid(f"This e-invoice has {problem} {term} ({_TERMS[term][0]}) in its currency.", field=term)
        return values.pop()

    def total(self, term: str) -> Decimal:
        return sum((_amount(term, text) for text in self.texts(term)), Decimal(0))


def read_xml(data: bytes) -> Parsed:
    document = _Document(_parse(data))
    document.currency = document.one("currency")
    credit = document.root.tag.endswith("CreditNote")
    try:
        # xsd:date may end in a time zone.
        days = {
            term: read_date(re.sub(r"(Z|[+-]\d\d:\d\d)$", "", text), Spelling())
            for term, text in [("issued", document.one("issued")), *(("due", due) for due in document.texts("due")[:1])]
        }
    except ValueError as error:
        raise Invalid(f"In this e-invoice, {error}.") from None
    states_tax = document.texts("tax") and not document.total("prepaid")
    return validated(
        1,
        {term: document.one(term) for term in ("supplier", "number", "currency")}
        | days
        | {
            "payable": _amount("payable", document.one("payable")),
            "description": " ".join("; ".join(document.texts("item")).split())[:500] or None,
            "type_code": CREDIT_NOTE if credit else next(iter(document.texts("type")), COMMERCIAL),
            "tax": document.total("tax") if states_tax else None,
            "bank_accounts": sorted({"".join(account.upper().split()) for account in document.texts("account")}),
            "discrepancies": [] if credit else _discrepancies(document),
        },
        document.content,
    )


def _parse(data: bytes) -> Element:
    if data.count(b"<") > MAX_TAGS:
        raise TooLarge(f"An e-invoice holds at most {MAX_TAGS:,} tags.")
    if data.count(b"=") > MAX_ATTRIBUTES:
        raise TooLarge(f"An e-invoice holds at most {MAX_ATTRIBUTES:,} attributes.")
    if _LONG_NAMESPACE.search(data.replace(b"\0", b"")):  # without the zero bytes of UTF-16
        raise TooLarge(f"A namespace in an e-invoice holds at most {MAX_NAMESPACE} characters.")
    try:
        root: Element = ElementTree.fromstring(data.lstrip(), forbid_dtd=True)
    except DefusedXmlException:
        raise Invalid("XML with a DTD or entities is refused.") from None
    except (ParseError, ValueError, LookupError) as error:
        raise Invalid(f"This is not well-formed XML: {error}.") from None
    if root.tag not in _ROOTS:
        raise Invalid(f"This XML is neither a UBL nor a CII invoice: its root is {root.tag[:200]}.")
    return root


def _amount(term: str, text: str) -> Decimal:
    if not re.fullmatch(r"[+-]?([0-9]{1,15}(\.[0-9]{0,10})?|\.[0-9]{1,10})", text):
        raise Invalid(f"In this e-invoice, {_TERMS[term][0]} is {text[:40]!r}, which is not a decimal.", field=term)
    return Decimal(text)


def _discrepancies(document: _Document) -> list[str]:
    """The standard's rules BR-CO-10, 13, 15 and 16."""
    total = document.total
    sums = [
        ("The lines", total("line"), "line total", total("lines")),
        ("Lines, allowances and charges", total("lines") - total("allowances") + total("charges"), "net", total("net")),
        ("Net and tax", total("net") + total("tax"), "gross", total("gross")),
        (
            "Gross, prepaid and rounding",
            total("gross") - total("prepaid") + total("rounding"),
            "payable",
            total("payable"),
        ),
    ]
    return [
        f"{parts} add up to {computed}, but the {name} amount is {stated}."
        for parts, computed, name, stated in sums
        if computed != stated
    ]
