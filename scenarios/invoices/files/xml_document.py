"""An EN 16931 e-invoice in UBL or CII, and where each term is. BT-n are the standard's business terms."""

import hashlib
import re
from dataclasses import dataclass
from decimal import Decimal
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from onceward.lowlevel import Invalid, TooLarge

MAX_TAGS = 500_000
MAX_ATTRIBUTES = 300_000
MAX_NAMESPACE = 200
# The parser copies a namespace into every name that uses it.
_LONG_NAMESPACE = re.compile(rb"""xmlns(:[^\s=:]*)?\s*=\s*("[^"]{%d}|'[^']{%d})""" % ((MAX_NAMESPACE + 1,) * 2))

_UBL = "urn:oasis:names:specification:ubl:schema:xsd:"
_CII = "urn:un:unece:uncefact:data:standard:"
_TRADE = "SupplyChainTradeTransaction"
_SETTLEMENT = f"{_TRADE}/ApplicableHeaderTradeSettlement"
_AGREEMENT = f"{_TRADE}/ApplicableHeaderTradeAgreement"
_TERMS_OF_PAYMENT = f"{_SETTLEMENT}/SpecifiedTradePaymentTerms"
_SUMS = f"{_SETTLEMENT}/SpecifiedTradeSettlementHeaderMonetarySummation"
_LINE = f"{_TRADE}/IncludedSupplyChainTradeLineItem"

# term: (its code, its path in UBL, its path in CII)
_TERMS: dict[str, tuple[str, str | None, str | None]] = {
    "number": ("BT-1", "ID", "ExchangedDocument/ID"),
    "issued": ("BT-2", "IssueDate", "ExchangedDocument/IssueDateTime/DateTimeString"),
    "type": ("BT-3", "InvoiceTypeCode", "ExchangedDocument/TypeCode"),
    "currency": ("BT-5", "DocumentCurrencyCode", f"{_SETTLEMENT}/InvoiceCurrencyCode"),
    "due": ("BT-9", "DueDate", f"{_TERMS_OF_PAYMENT}/DueDateDateTime/DateTimeString"),
    "supplier": (
        "BT-27",
        "AccountingSupplierParty/Party/PartyLegalEntity/RegistrationName",
        f"{_AGREEMENT}/SellerTradeParty/Name",
    ),
    "trading name": (
        "BT-28",
        "AccountingSupplierParty/Party/PartyName/Name",
        f"{_AGREEMENT}/SellerTradeParty/SpecifiedLegalOrganization/TradingBusinessName",
    ),
    "order": ("BT-13", "OrderReference/ID", f"{_AGREEMENT}/BuyerOrderReferencedDocument/IssuerAssignedID"),
    "terms": ("BT-20", "PaymentTerms/Note", f"{_TERMS_OF_PAYMENT}/Description"),
    "profile": ("BT-24", "CustomizationID", "ExchangedDocumentContext/GuidelineSpecifiedDocumentContextParameter/ID"),
    "buyer": (
        "BT-44",
        "AccountingCustomerParty/Party/PartyLegalEntity/RegistrationName",
        f"{_AGREEMENT}/BuyerTradeParty/Name",
    ),
    "buyer's trading name": ("BT-45", "AccountingCustomerParty/Party/PartyName/Name", None),
    "payee": ("BT-59", "PayeeParty/PartyName/Name", f"{_SETTLEMENT}/PayeeTradeParty/Name"),
    "means": ("BT-81", "PaymentMeans/PaymentMeansCode", f"{_SETTLEMENT}/SpecifiedTradeSettlementPaymentMeans/TypeCode"),
    "due with the means": ("BT-9", "PaymentMeans/PaymentDueDate", None),
    "test": ("BT-X-1", None, "ExchangedDocumentContext/TestIndicator/Indicator"),
    "owed to others": ("BT-DEX-002", "PrepaidPayment/PaidAmount", None),
    "account": (
        "BT-84",
        "PaymentMeans/PayeeFinancialAccount/ID",
        f"{_SETTLEMENT}/SpecifiedTradeSettlementPaymentMeans/PayeePartyCreditorFinancialAccount/IBANID",
    ),
    "other account": (
        "BT-84",
        None,
        f"{_SETTLEMENT}/SpecifiedTradeSettlementPaymentMeans/PayeePartyCreditorFinancialAccount/ProprietaryID",
    ),
    "corrects": (
        "BT-25",
        "BillingReference/InvoiceDocumentReference/ID",
        f"{_SETTLEMENT}/InvoiceReferencedDocument/IssuerAssignedID",
    ),
    "tax registration": (
        "BT-31",
        "AccountingSupplierParty/Party/PartyTaxScheme",
        f"{_AGREEMENT}/SellerTradeParty/SpecifiedTaxRegistration/ID",
    ),
    "breakdown": ("BG-23", "TaxTotal/TaxSubtotal", f"{_SETTLEMENT}/ApplicableTradeTax"),
    # These four are inside a breakdown.
    "taxable": ("BT-116", "TaxableAmount", "BasisAmount"),
    "its tax": ("BT-117", "TaxAmount", "CalculatedAmount"),
    "category": ("BT-118", "TaxCategory/ID", "CategoryCode"),
    "rate": ("BT-119", "TaxCategory/Percent", "RateApplicablePercent"),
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
class Document:
    root: Element
    currency: str = ""

    @property
    def is_a_credit_note(self) -> bool:
        return self.root.tag.endswith("}CreditNote")

    def nodes(self, term: str, within: Element | None = None) -> list[Element]:
        _, ubl, cii = _TERMS[term]
        path = cii if _ROOTS[self.root.tag] else ubl
        if path and self.is_a_credit_note:
            path = path.replace("InvoiceLine/", "CreditNoteLine/")
        return (self.root if within is None else within).findall(_in_any_namespace(path)) if path else []

    def texts(self, term: str, within: Element | None = None) -> list[str]:
        """A term's values, less any in another currency (the tax total may be repeated in one)."""
        found = [node for node in self.nodes(term, within) if node.get("currencyID", self.currency) == self.currency]
        return [text for node in found if (text := (node.text or "").strip())]

    def vat_id(self) -> str | None:
        """The supplier's other registrations are for other taxes."""
        for node in self.nodes("tax registration"):
            if node.get("schemeID") == "VA":
                return (node.text or "").strip() or None
            if node.findtext("{*}TaxScheme/{*}ID", "").strip().upper() == "VAT":
                return node.findtext("{*}CompanyID", "").strip() or None
        return None

    def first(self, *terms: str) -> str | None:
        return next((text for term in terms for text in self.texts(term)), None)

    def line_amounts(self) -> list[Decimal]:
        """Without the lines that only group or explain others, as the extended profile has them."""
        if not _ROOTS[self.root.tag]:
            return [amount("line", text) for text in self.texts("line")]
        role = _in_any_namespace("AssociatedDocumentLineDocument/LineStatusReasonCode")
        total = _in_any_namespace(str(_TERMS["line"][2]).removeprefix(f"{_LINE}/"))
        lines = self.root.iterfind(_in_any_namespace(_LINE))
        texts = (
            line.findtext(total) for line in lines if line.findtext(role, "").strip() not in ("GROUP", "INFORMATION")
        )
        return [amount("line", text.strip()) for text in texts if text]

    def due_dates(self) -> list[str]:
        """Without any by which only a discount must be taken."""
        if not _ROOTS[self.root.tag]:
            return self.texts("due") or self.texts("due with the means")
        every = list(self.root.iterfind(_in_any_namespace(_TERMS_OF_PAYMENT)))
        plain = [terms for terms in every if terms.find("{*}ApplicableTradePaymentDiscountTerms") is None]
        day = _in_any_namespace("DueDateDateTime/DateTimeString")
        found = ([text for terms in group if (text := terms.findtext(day, "").strip())] for group in (plain, every))
        return next(filter(None, found), [])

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

    def total(self, term: str, within: Element | None = None) -> Decimal:
        return sum((amount(term, text) for text in self.texts(term, within)), Decimal(0))


def _in_any_namespace(path: str) -> str:
    return "/".join(f"{{*}}{name}" for name in path.split("/"))


def parse(data: bytes) -> Element:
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
    if root.tag.endswith("}StandardBusinessDocument"):  # Peppol's envelope: a header, and then the document
        root = root[-1] if len(root) == 2 else root
    if root.tag.endswith(("}CrossIndustryDocument", ":CBFBUY:5}Invoice")):
        raise Invalid("This is ZUGFeRD 1, which is not EN 16931. Ask for ZUGFeRD 2, or send its fields as JSON.")
    if root.tag not in _ROOTS:
        raise Invalid(f"This XML is neither a UBL nor a CII invoice: its root is {root.tag[:200]}.")
    return root


def amount(term: str, text: str) -> Decimal:
    if not re.fullmatch(r"[+-]?([0-9]{1,15}(\.[0-9]{0,10})?|\.[0-9]{1,10})", text):
        raise Invalid(f"In this e-invoice, {_TERMS[term][0]} is {text[:40]!r}, which is not a decimal.", field=term)
    return Decimal(text)
