"""An invoice as it enters the books, whichever books they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from scenarios.invoices.invoice import Invoice, Line
from scenarios.invoices.taxes import NONE, Taxes


@dataclass(frozen=True)
class BookedLine:
    amount: Decimal
    """Without its tax, if that is stated. Either every line of a bill states it, or none does."""
    tax: Decimal | None
    treatment: str
    tax_code: str | int | None
    account: str | None
    description: str | None


@dataclass(frozen=True)
class Bill:
    """A credit note's amounts are positive too."""

    supplier: str
    number: str
    issued: date
    due: date
    currency: str
    is_credit: bool
    lines: Sequence[BookedLine]
    beside: Sequence[str] = ()
    """The ids of other work whose bills may have the same number, as an approver has seen."""

    @property
    def total(self) -> Decimal:
        return sum((line.amount + (line.tax or 0) for line in self.lines), Decimal(0))


def bill_for(invoice: Invoice, taxes: Taxes, due: date, account: str | None = None, beside: Sequence[str] = ()) -> Bill:
    """The whole amount is booked, since the tax is on all of it. A prepayment is set against it in the books."""
    sign = -1 if invoice.total < 0 else 1

    def booked(line: Line) -> BookedLine:
        name = taxes.treatment_of(line)
        return BookedLine(
            amount=sign * line.amount,
            tax=line.tax and sign * line.tax,
            treatment=name,
            tax_code=taxes.codes.get(name, taxes.otherwise),
            account=line.account or invoice.account or account,
            description=line.description,
        )

    first, *others = map(booked, _lines(invoice))
    first = replace(first, description="\n".join(_notes(invoice, first.description)) or None)
    heading = invoice.supplier, invoice.number, invoice.issued, due, invoice.currency, invoice.is_credit
    return Bill(*heading, [first, *others], beside)


def _lines(invoice: Invoice) -> list[Line]:
    """They add up to the stated total and the stated tax, to the cent."""
    lines = [line.model_copy() for line in invoice.lines]
    lines = lines or [Line(amount=invoice.total - (invoice.tax or 0), tax=invoice.tax)]
    taxed = max(lines, key=lambda line: abs(line.tax or Decimal(0)))
    if invoice.tax is not None and taxed.tax is not None:
        taxed.tax += invoice.tax - sum(line.tax or 0 for line in lines)
    if rest := invoice.total - sum(line.amount + (line.tax or 0) for line in lines):
        words = "Rounding" if abs(rest) < 1 else "The rest of the total"
        lines.append(
            Line(amount=rest, tax=None if taxed.tax is None else Decimal(0), treatment=NONE, description=words)
        )
    return lines


def _notes(invoice: Invoice, own: str | None) -> list[str]:
    notes = [
        (own or invoice.description, own or invoice.description or ""),
        (invoice.order, f"Order {invoice.order}"),
        (
            invoice.corrects,
            f"{'Replaces' if invoice.is_correction else 'Refers to'} {', '.join(invoice.corrects)[:500]}",
        ),
        (invoice.direct_debit and not invoice.is_credit, "Collected by direct debit. Do not pay it."),
        (invoice.prepaid, f"{invoice.prepaid} {invoice.currency} of it has been paid already."),
    ]
    return [note for applies, note in notes if applies]
