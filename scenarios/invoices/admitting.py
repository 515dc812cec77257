"""Which work an invoice belongs to, and what sending it in again means."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from onceward.lowlevel import Conflict, Outcome, Submission, Work, approvals
from scenarios.invoices.flow import InvoiceData, invoices
from scenarios.invoices.invoice import Invoice, Row
from scenarios.invoices.phases import InvoicePhase as Phase
from scenarios.invoices.providers import rules
from scenarios.invoices.rules import Route, Screening
from scenarios.invoices.screening import screen
from scenarios.invoices.versions import HEADLINE, changes

MAX_INPUTS = 20

type Again = Callable[[Work[InvoiceData], datetime], None]
type Enter = Callable[[Work[InvoiceData], Again], Awaitable[Work[InvoiceData]]]
"""Stores new work or, if its id is taken, applies the transition."""


class _AnotherInvoice(Exception):
    """The work under the usual id is not about this invoice."""


@dataclass(frozen=True)
class Arrival:
    row: Row
    request: Submission
    document: Callable[[str], str | None]
    """From its work's id, the address of the upload."""
    place: str | None = None
    """Its row in a batch."""

    @property
    def to_screen(self) -> tuple[str, Invoice]:
        return invoices.id(*self.row.invoice.identity), self.row.invoice

    async def admit(self, found: Screening, enter: Enter) -> Work[InvoiceData]:
        """`found` is the screening of `to_screen`."""
        work_id, invoice = self.to_screen
        try:
            return await self._enter(work_id, found, enter)
        except _AnotherInvoice:
            work_id = invoices.id(*invoice.identity, *map(str, invoice.distinction))
        (found,) = await screen([(work_id, invoice)])
        return await self._enter(work_id, found, enter)

    async def _enter(self, work_id: str, found: Screening, enter: Enter) -> Work[InvoiceData]:
        row, invoice = self.row, self.row.invoice.model_copy()
        data = InvoiceData(
            invoice=invoice,
            document=self.document(work_id),
            own_file=row.own_file,
            content=row.content,
            is_from_fields=row.is_from_fields,
            screening=found,
        )
        work = invoices.new(work_id, f"{invoice.supplier} {invoice.number}", data, Phase.RECEIVED, self.request)
        work.groups = [self.place] if self.place else []
        invoices.begin(work, self.request.at)
        return await enter(work, partial(self._readmit, data=data))

    def _readmit(self, work: Work[InvoiceData], now: datetime, *, data: InvoiceData) -> None:
        """The same supplier and number again: a duplicate, a new version, or a conflict with what will be posted."""
        if _has_seen(work, self.request):
            return
        if work.data.invoice.distinction != data.invoice.distinction:
            raise _AnotherInvoice
        since = _replaceable_since(work)
        replaceable = since is not None and not self.request.predates(since)  # an older request is no correction
        differing = changes(work.data, data, replaceable=replaceable)
        if differing and (not replaceable or (work.open_approval and set(differing) & set(HEADLINE))):
            fields = " and ".join(differing)
            raise Conflict(f"This supplier and number were admitted before, differing in {fields}.", workId=work.id)
        if differing or (replaceable and _is_worth_another_try(work, data, now)):
            work.groups += [self.place] if self.place else []
            _start_over(work, now, data.model_copy(deep=True, update={"changed": differing}), self.request)


def reconsider(work: Work[InvoiceData], now: datetime, *, request: Submission, found: Screening) -> None:
    """Sends an invoice that ended unposted for review, as it is."""
    if _has_seen(work, request):
        return
    if work.data.replaced_by or work.data.reversal:
        raise Conflict("A correction has taken over this invoice, so it can't be reviewed again.")
    if not work.finished_at or work.succeeded or work.data.bill_id or request.predates(work.finished_at):
        raise Conflict(f"Only an invoice that has ended unposted can be reviewed again. This one is {work.phase}.")
    route, reasons = rules().route(work.data.invoice, now.date(), found)
    if route is Route.REJECT:
        raise Conflict(f"The rules reject it, so no review could post it. {' '.join(reasons)}")
    afresh = {"screening": found, "changed": [], "is_reconsidered": True}
    _start_over(work, now, work.data.model_copy(deep=True, update=afresh), request)


def _has_seen(work: Work[InvoiceData], request: Submission) -> bool:
    return request.input_id in (work.input_id, *work.data.earlier_inputs)


def _start_over(work: Work[InvoiceData], now: datetime, data: InvoiceData, request: Submission) -> None:
    if len(work.data.earlier_inputs) + 1 >= MAX_INPUTS:
        raise Conflict(f"This invoice has been sent in {MAX_INPUTS} times, which is the limit.", workId=work.id)
    data.earlier_inputs, work.data = [*work.data.earlier_inputs, work.input_id], data
    work.resubmit(request, now)
    work.reopen(Phase.RECEIVED, now, by=request.by)
    invoices.begin(work, now)


def _replaceable_since(work: Work[InvoiceData]) -> datetime | None:
    """None from its approval on, unless it then ends unposted; and for good, once it has been corrected."""
    if work.data.replaced_by or work.data.bill_id:
        return None
    decision = work.approvals[-1].decision if approvals.standing(work) else None
    if decision and decision.outcome is not Outcome.APPROVED:
        return decision.at
    return work.entered_at if work.open_approval or (work.finished_at and not work.succeeded) else None


def _is_worth_another_try(work: Work[InvoiceData], data: InvoiceData, now: datetime) -> bool:
    """The very same invoice is, unless it is still in review, a person rejected it, or the rules still do."""
    decision = work.approvals[-1].decision if work.approvals else None
    if work.open_approval or (decision and decision.outcome is Outcome.REJECTED):
        return False
    assert data.screening
    return (
        work.phase != Phase.REJECTED or rules().route(data.invoice, now.date(), data.screening)[0] is not Route.REJECT
    )
