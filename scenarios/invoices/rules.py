"""Whether an invoice is posted at once, reviewed or rejected."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import StrEnum

from onceward import Pace
from onceward.lowlevel import fold
from scenarios.invoices.invoice import PAYABLE_TYPES, Invoice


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

    def route(self, invoice: Invoice, today: date) -> tuple[Route, list[str]]:
        if reasons := self._against(invoice):
            return Route.REJECT, reasons
        if reasons := self._doubts(invoice, today):
            return Route.REVIEW, reasons
        return Route.POST, []

    def _against(self, invoice: Invoice) -> list[str]:
        checks = [
            (invoice.is_credit, "This is a credit note, which is never posted as a bill."),
            (invoice.payable == 0, "Nothing is payable."),
            (fold(invoice.supplier) in self.blocked, "The supplier is blocked."),
        ]
        return [reason for failed, reason in checks if failed]

    def _doubts(self, invoice: Invoice, today: date) -> list[str]:
        limit = self.limits.get(invoice.currency)
        checks = [
            (limit is None, f"No limit is set for {invoice.currency}."),
            (limit is not None and invoice.payable > limit, f"The amount is over {limit} {invoice.currency}."),
            (fold(invoice.supplier) not in self.suppliers, "The supplier is not known."),
            (
                invoice.type_code not in PAYABLE_TYPES,
                f"Its document type is {invoice.type_code}, so it may correct or repeat another invoice.",
            ),
            (invoice.issued > today + timedelta(days=1), "It is dated in the future."),
        ]
        return [reason for failed, reason in checks if failed] + invoice.discrepancies
