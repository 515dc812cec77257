"""Whether an invoice that is sent again says the same as the one that is stored."""

from onceward.domain.base import Model, optional
from onceward.domain.invoices.invoice import Invoice

HEADLINE = ("issued", "currency", "payable")
_DETAILS = {
    "due": "due date",
    "tax": "tax",
    "bank_accounts": "bank account",
}
_OWN_TO_A_SYNTAX = {"description": "description", "type_code": "type"}


class Version(Model):
    invoice: Invoice
    document: str | None = None
    """The address of the file that it came in."""
    content: str | None = optional(None)
    """See `Row.content`."""

    @property
    def syntax(self) -> str:
        """Empty for JSON and CSV. For an e-invoice that 0.2.0 stored, only its tax shows that it was one."""
        return self.content.partition(":")[0] if self.content else "xml" * (self.invoice.tax is not None)


def changes(known: Version, sent: Version, *, replaceable: bool) -> list[str]:
    """What differs, in words. Formats can't all say the same things, so between two, silence is no change.

    While the stored one is `replaceable`, a detail that only the new one has counts, since it can still be used.
    """
    old, new, same_syntax = known.invoice, sent.invoice, known.syntax == sent.syntax
    found = [name for name in HEADLINE if getattr(old, name) != getattr(new, name)]
    for name, words in _DETAILS.items():
        was, now = getattr(old, name), getattr(new, name)
        if was != now and (same_syntax or (_stated(now) and (_stated(was) or replaceable))):
            found.append(words)
    if same_syntax:  # an e-invoice's description is made up from its lines, and a type has a default
        found += [words for name, words in _OWN_TO_A_SYNTAX.items() if getattr(old, name) != getattr(new, name)]
    if same_syntax and not found and known.content != sent.content:
        found.append("other details")
    return found


def _stated(value: object) -> bool:
    return value not in (None, [])
