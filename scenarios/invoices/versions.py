"""Whether an invoice that is sent again says the same as the one that is stored."""

from onceward import Model
from onceward.lowlevel import optional
from scenarios.invoices.invoice import Invoice, OwnFile

_OLD_XML = "xml"
HEADLINE = ("issued", "currency", "payable")
_DETAILS = {
    "due": "due date",
    "tax": "tax",
    "bank_accounts": "bank account",
    "account": "account",
    "order": "order",
    "paid": "prepayment",
    "vat_id": "VAT id",
    "corrects": "corrected number",
}
_UNREAD_BY_0_2 = ("tax", "account", "order", "paid", "vat_id", "corrects")
_OWN_TO_A_SYNTAX = {"description": "description", "type_code": "type"}


class Version(Model):
    invoice: Invoice
    document: str | None = None
    """The address of the file that it came in."""
    own_file: OwnFile | None = optional(None)
    content: str | None = optional(None)
    """See `Row.content`."""
    is_from_fields: bool = optional(False)
    """See `Row.is_from_fields`."""

    @property
    def syntax(self) -> str:
        """Empty for JSON and CSV. For an e-invoice that 0.2.0 stored, only its tax shows that it was one."""
        is_old_xml = self.invoice.tax is not None and not self.is_from_fields
        return self.content.partition(":")[0] if self.content else _OLD_XML * is_old_xml


def changes(known: Version, sent: Version, *, replaceable: bool) -> list[str]:
    """What differs, in words. Formats can't all say the same things, so between two, silence is no change.

    While the stored one is `replaceable`, a detail that only the new one has counts, since it can still be used.
    """
    old, new, same_syntax = known.invoice, sent.invoice, known.syntax == sent.syntax
    found = [name for name in HEADLINE if getattr(old, name) != getattr(new, name)]
    for name, words in _DETAILS.items():
        was, now = getattr(old, name), getattr(new, name)
        is_comparable = same_syntax and (known.content or known.is_from_fields or name not in _UNREAD_BY_0_2)
        if was != now and (is_comparable or (_stated(now) and (_stated(was) or replaceable))):
            found.append(words)
    # An e-invoice's description is made up from its lines, and a type has a default.
    if same_syntax or (known.syntax == _OLD_XML and sent.content):
        found += [words for name, words in _OWN_TO_A_SYNTAX.items() if getattr(old, name) != getattr(new, name)]
    elif replaceable and not sent.syntax and new.description not in (None, old.description):
        found.append("description")
    if not (found or known.syntax or sent.syntax) and old.lines and new.lines and old.lines != new.lines:
        found.append("lines")
    if not found and _says_more(known, sent, replaceable):
        found.append("other details")
    return found


def _says_more(known: Version, sent: Version, replaceable: bool) -> bool:
    """Whether two e-invoices differ in something that is not read from them."""
    if known.syntax == _OLD_XML:
        return replaceable and bool(sent.content) and known.document != sent.document
    return known.syntax == sent.syntax and known.content != sent.content


def _stated(value: object) -> bool:
    return value not in (None, [])
