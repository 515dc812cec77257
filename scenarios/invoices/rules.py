"""Whether an invoice is posted at once, reviewed or rejected."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import StrEnum

from onceward import Pace
from onceward.lowlevel import fold
from scenarios.invoices.invoice import PAYABLE_TYPES, Invoice
from scenarios.invoices.terms import due_by


class Route(StrEnum):
    POST = "post"
    REVIEW = "review"
    REJECT = "reject"


@dataclass(frozen=True)
class Rules:
    limits: dict[str, Decimal]
    suppliers: dict[str, str]
    """By folded name. The blocked ones are folded too."""
    blocked: frozenset[str]
    review_period: timedelta
    pace: Pace | None = None
    buyers: frozenset[str] = frozenset()
    payment_period: timedelta = timedelta(days=30)
    max_age: timedelta = timedelta(days=730)
    takes_accounts: bool = True
    """Whether the books can be given an account by its code."""

    def route(self, invoice: Invoice, today: date) -> tuple[Route, list[str]]:
        if reasons := self._against(invoice):
            return Route.REJECT, reasons
        if reasons := self._doubts(invoice, today):
            return Route.REVIEW, reasons
        return Route.POST, []

    def as_booked(self, invoice: Invoice) -> Invoice:
        """The whole amount is booked, since the tax is on all of it. A prepayment is set against it in the books."""
        notes = [
            (invoice.description, invoice.description or ""),
            (invoice.order, f"Order {invoice.order}"),
            (invoice.direct_debit, "Collected by direct debit. Do not pay it."),
            (invoice.prepaid, f"{invoice.prepaid} {invoice.currency} of it has been paid already."),
        ]
        description = "\n".join(note for applies, note in notes if applies) or None
        changes = {"payable": invoice.total, "prepaid": Decimal(0), "description": description}
        return invoice.model_copy(
            update=changes | {"due": _stated_due(invoice) or invoice.issued + self.payment_period}
        )

    def _against(self, invoice: Invoice) -> list[str]:
        checks = [
            (invoice.is_credit, "This is a credit note, which is never posted as a bill."),
            (invoice.total == 0, "Nothing is payable."),
            (invoice.is_test, "The document says that it is a test."),
            (fold(invoice.supplier) in self.blocked, "The supplier is blocked."),
        ]
        return [reason for failed, reason in checks if failed]

    def _doubts(self, invoice: Invoice, today: date) -> list[str]:
        limit = self.limits.get(invoice.currency)
        checks = [
            (limit is None, f"No limit is set for {invoice.currency}."),
            (limit is not None and invoice.total > limit, f"The amount is over {limit} {invoice.currency}."),
            (fold(invoice.supplier) not in self.suppliers, "The supplier is not known."),
            (
                invoice.type_code not in PAYABLE_TYPES,
                f"Its document type is {invoice.type_code}, so it may correct or repeat another invoice.",
            ),
            (invoice.issued > today + timedelta(days=1), "It is dated in the future."),
            (
                invoice.issued < today - self.max_age,
                f"It is dated {invoice.issued}, over {self.max_age.days} days ago.",
            ),
            (
                bool(invoice.prepaid),
                f"Of its {invoice.total} {invoice.currency}, {invoice.prepaid} has been paid. The whole is booked.",
            ),
            (
                bool(self.buyers and invoice.buyer and fold(invoice.buyer) not in self.buyers),
                f"It is addressed to {invoice.buyer}.",
            ),
            (bool(invoice.payee), f"It asks to be paid to {invoice.payee}, and not to the supplier."),
            (
                bool(invoice.terms and not _stated_due(invoice)),
                f"Its terms give no due date that can be read, so it would be due in {self.payment_period.days} days.",
            ),
            (
                bool(invoice.account and not self.takes_accounts),
                f"The books take no account by its code, so it would go to the usual one and not to {invoice.account}.",
            ),
        ]
        return [reason for failed, reason in checks if failed] + invoice.discrepancies


def _stated_due(invoice: Invoice) -> date | None:
    return invoice.due or due_by(invoice.terms or "", invoice.issued)
