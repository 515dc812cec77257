"""What is known of a supplier."""

from typing import Annotated

from pydantic import Field

from onceward import Model, Name
from onceward.lowlevel import fold, optional
from scenarios.invoices.invoice import Identifier, Invoice
from scenarios.invoices.likeness import name_form

MAX_ACCOUNTS = 50


def signs_of(name: str, vat_id: str | None) -> list[str]:
    """No folded name starts like these."""
    return [f" VAT id {vat_id}"] * bool(vat_id) + [f" name {name_form(name)}"]


class Supplier(Model):
    name: Name
    """As the books spell it."""
    spellings: Annotated[list[Name], Field(max_length=20)] = optional([])
    vat_id: Identifier | None = None
    bank_accounts: Annotated[list[Identifier], Field(max_length=MAX_ACCOUNTS)] = optional([])
    payment_days: Annotated[int, Field(ge=0, le=365)] | None = None
    """When an invoice is due, if it doesn't say."""
    account: Name | None = None
    """The code of the expense account, if an invoice gives none."""
    blocked: bool = optional(False)

    @property
    def keys(self) -> set[str]:
        return set(map(fold, [self.name, *self.spellings]))

    @property
    def signs(self) -> set[str]:
        """By which it may be recognised under another name."""
        return {*signs_of(name, self.vat_id) for name in (self.name, *self.spellings)}

    def other_accounts(self, invoice: Invoice) -> list[str]:
        """Those into which the invoice asks to be paid, and that are not on record. A credit note's are the buyer's."""
        return [] if invoice.is_credit else [each for each in invoice.bank_accounts if each not in self.bank_accounts]

    def changes_its_account(self, invoice: Invoice) -> bool:
        return bool(self.bank_accounts and self.other_accounts(invoice))

    def news(self, invoice: Invoice) -> list[str]:
        """In words, the details that the invoice gives and the record doesn't."""
        vat_id = invoice.vat_id if invoice.vat_id != self.vat_id else None
        details = [
            ("bank account", ", ".join(self.other_accounts(invoice)), ", ".join(self.bank_accounts)),
            ("VAT id", vat_id, self.vat_id),
        ]
        return [
            f"Its {name} has changed from {old} to {new}." if old else f"Its {name}, {new}, is new."
            for name, new, old in details
            if new
        ]
