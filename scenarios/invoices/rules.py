"""Whether an invoice is posted at once, reviewed or rejected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from enum import StrEnum

from onceward import Model
from onceward.lowlevel import fold, optional
from scenarios.invoices.booking import Bill, bill_for
from scenarios.invoices.invoice import CORRECTION, PAYABLE_TYPES, PREPAYMENT, Invoice
from scenarios.invoices.likeness import name_form
from scenarios.invoices.supplier import Supplier
from scenarios.invoices.taxes import MIXED, Taxes, in_words
from scenarios.invoices.terms import due_by

BLOCKED = "The supplier is blocked."


class Route(StrEnum):
    POST = "post"
    REVIEW = "review"
    REJECT = "reject"


class Screening(Model):
    """What the ledger knew when an invoice was admitted."""

    supplier: Supplier | None = optional(None)
    may_be: Supplier | None = optional(None)
    """For an unknown supplier, a known one with its VAT id or nearly its name."""
    alike: list[str] = optional([])
    """The ids of work that it may repeat."""
    evidence: list[str] = optional([])
    """What a reviewer is told of that work, and of any that it replaces."""
    corrected_by: str | None = optional(None)
    """In words, a correction of it that came first."""

    @property
    def likely_supplier(self) -> Supplier | None:
        return self.supplier or self.may_be


@dataclass(frozen=True)
class Rules:
    limits: Mapping[str, Decimal]
    suppliers: Mapping[str, Supplier]
    """Those in the settings, by each of their folded names. The blocked ones are folded too."""
    blocked: frozenset[str]
    review_period: timedelta
    taxes: Taxes
    second_limits: Mapping[str, Decimal] = field(default_factory=dict)
    buyers: frozenset[str] = frozenset()
    payment_period: timedelta = timedelta(days=30)
    max_age: timedelta = timedelta(days=730)

    def by_the_settings(self, invoice: Invoice) -> Screening:
        """For an invoice that was not screened."""
        return Screening(supplier=self.suppliers.get(fold(invoice.supplier)))

    def route(self, invoice: Invoice, today: date, found: Screening) -> tuple[Route, list[str]]:
        if reasons := self._against(invoice, found):
            return Route.REJECT, reasons
        reasons = [
            *found.evidence,
            *self._about_the_parties(invoice, found),
            *self._about_the_document(invoice, today, found.supplier),
            *self._about_the_tax(self.bill(invoice, found.supplier)),
            *invoice.discrepancies,
        ]
        return Route.REVIEW if reasons else Route.POST, reasons

    def approvers(self, invoice: Invoice, found: Screening) -> int:
        supplier = found.likely_supplier
        has_another_account = supplier is not None and supplier.changes_its_account(invoice)
        return 2 if has_another_account or self._is_over_the_second_limit(invoice) else 1

    def is_blocked(self, name: str, supplier: Supplier | None) -> bool:
        return fold(name) in self.blocked or bool(supplier and (supplier.blocked or supplier.keys & self.blocked))

    def bill(self, invoice: Invoice, supplier: Supplier | None, beside: Sequence[str] = ()) -> Bill:
        due = _stated_due(invoice) or invoice.issued + self._period(supplier) * (not invoice.is_credit)
        return bill_for(invoice, self.taxes, due, supplier.account if supplier else None, beside)

    def unmapped(self, bill: Bill) -> list[str]:
        return list(dict.fromkeys(line.treatment for line in bill.lines if line.treatment not in self.taxes.codes))

    def _period(self, supplier: Supplier | None) -> timedelta:
        days = supplier.payment_days if supplier else None
        return self.payment_period if days is None else timedelta(days=days)

    def _is_over_the_second_limit(self, invoice: Invoice) -> bool:
        """Once there is one, a currency without its own counts as over it."""
        return bool(self.second_limits) and abs(invoice.total) > self.second_limits.get(invoice.currency, 0)

    def _against(self, invoice: Invoice, found: Screening) -> list[str]:
        return _that_apply(
            (invoice.total == 0 and not invoice.is_correction, "Nothing is payable."),
            (invoice.is_test, "The document says that it is a test."),
            (self.is_blocked(invoice.supplier, found.supplier), BLOCKED),
            (found.corrected_by, f"It has been corrected by {found.corrected_by}."),
        )

    def _about_the_supplier(self, invoice: Invoice, found: Screening) -> list[str]:
        if found.supplier:
            return found.supplier.news(invoice)
        form = name_form(invoice.supplier)
        blocked = [name for name in self.blocked if name_form(name) == form]
        reasons = ["The supplier is not known.", *(f"It may be {name}, which is blocked." for name in blocked)]
        if other := found.may_be:
            reasons += [f"It may be {other.name}{', which is blocked' * other.blocked}.", *other.news(invoice)]
        return reasons

    def _about_the_parties(self, invoice: Invoice, found: Screening) -> list[str]:
        is_to_others = self.buyers and invoice.buyer and fold(invoice.buyer) not in self.buyers
        return self._about_the_supplier(invoice, found) + _that_apply(
            (is_to_others, f"It is addressed to {invoice.buyer}."),
            (invoice.payee, f"It asks to be paid to {invoice.payee}, and not to the supplier."),
        )

    def _about_the_document(self, invoice: Invoice, today: date, supplier: Supplier | None) -> list[str]:
        limit, total, currency = self.limits.get(invoice.currency), invoice.total, invoice.currency
        is_unusual = not invoice.is_credit and invoice.type_code not in (*PAYABLE_TYPES, CORRECTION)
        return _that_apply(
            (limit is None, f"No limit is set for {currency}."),
            (limit is not None and total > limit, f"The amount is over {limit} {currency}."),
            (self._is_over_the_second_limit(invoice), "The amount takes two approvers."),
            (invoice.is_credit, f"It is booked as a credit note of {abs(total)} {currency}."),
            (invoice.is_correction, "It is a correction."),
            (invoice.type_code == PREPAYMENT, "It asks for a prepayment."),
            (is_unusual, f"Its document type is {invoice.type_code}, so it may repeat another invoice."),
            (invoice.issued > today + timedelta(days=1), "It is dated in the future."),
            (
                invoice.issued < today - self.max_age,
                f"It is dated {invoice.issued}, over {self.max_age.days} days ago.",
            ),
            (invoice.prepaid, f"Of its {total} {currency}, {invoice.prepaid} has been paid. The whole is booked."),
            (invoice.prepaid and invoice.corrects, "If what was paid had a bill of its own, credit that in the books."),
            (
                invoice.terms and not (_stated_due(invoice) or invoice.is_credit),
                f"Its terms give no due date that can be read, so it falls due in {self._period(supplier).days} days.",
            ),
        )

    def _about_the_tax(self, bill: Bill) -> list[str]:
        then = f"it would be booked as {self.taxes.otherwise}" if self.taxes.otherwise else "it can't be posted yet"
        unmapped = self.unmapped(bill)
        is_mixed = MIXED not in unmapped and any(line.treatment == MIXED for line in bill.lines)
        return [f"No tax type is set for {in_words(name)}, so {then}." for name in unmapped] + _that_apply(
            (is_mixed, f"It states {in_words(MIXED)}.")
        )


def _that_apply(*checks: tuple[object, str]) -> list[str]:
    return [reason for applies, reason in checks if applies]


def _stated_due(invoice: Invoice) -> date | None:
    return invoice.due or due_by(invoice.terms or "", invoice.issued)
