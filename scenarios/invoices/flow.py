"""An invoice's record, and what sending it in again means."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Self

from onceward import Workflow
from onceward.lowlevel import Conflict, Outcome, Submission, Work, approvals, optional
from scenarios.invoices import providers
from scenarios.invoices.invoice import Row
from scenarios.invoices.phases import InvoicePhase as Phase
from scenarios.invoices.rules import Route
from scenarios.invoices.versions import HEADLINE, Version, changes

BILL = "bill"
MAX_INPUTS = 20


class InvoiceData(Version):
    reasons: list[str] = []
    changed: list[str] = optional([])
    """In what it differs from the version before."""
    earlier_inputs: list[str] = []
    bill_id: str | None = None

    @classmethod
    def of(cls, row: Row, document: str | None) -> Self:
        return cls(invoice=row.invoice, document=document, content=row.content, is_from_fields=row.is_from_fields)


invoices = Workflow("invoice", InvoiceData, starter=False, routes="scenarios.invoices.routes")


def admit(
    data: InvoiceData, request: Submission, place: str | None = None
) -> tuple[Work[InvoiceData], Callable[[Work[InvoiceData], datetime], None]]:
    """New work, and the transition to apply instead if its id is taken. `place` is its row in a batch."""
    invoice = data.invoice
    work_id = invoices.id(*invoice.identity)
    work = invoices.new(work_id, f"{invoice.supplier} {invoice.number}", data, Phase.RECEIVED, request)
    work.groups = [place] if place else []
    invoices.begin(work, request.at)
    return work, partial(_readmit, data=data, request=request, place=place)


def _readmit(
    work: Work[InvoiceData], now: datetime, *, data: InvoiceData, request: Submission, place: str | None
) -> None:
    """The same supplier and number again: a duplicate, a new version, or a conflict with what will be posted."""
    if request.input_id in (work.input_id, *work.data.earlier_inputs):
        return
    since = _replaceable_since(work)
    replaceable = since is not None and not request.predates(since)  # an older request is no correction of this
    differing = changes(work.data, data, replaceable=replaceable)
    if differing and (not replaceable or (work.open_approval and set(differing) & set(HEADLINE))):
        fields = " and ".join(differing)
        raise Conflict(f"This supplier and number were admitted before, differing in {fields}.", workId=work.id)
    if not differing and not (replaceable and _is_worth_another_try(work, now)):
        return
    if len(work.data.earlier_inputs) + 1 >= MAX_INPUTS:
        raise Conflict(f"This invoice has been sent in {MAX_INPUTS} times, which is the limit.", workId=work.id)
    history = {"earlier_inputs": [*work.data.earlier_inputs, work.input_id], "changed": differing}
    work.data = data.model_copy(deep=True, update=history)
    work.resubmit(request, now)
    work.groups += [place] if place else []
    work.reopen(Phase.RECEIVED, now, by=request.by)
    invoices.begin(work, now)


def _replaceable_since(work: Work[InvoiceData]) -> datetime | None:
    """None from its approval on, unless it then ends unposted."""
    decision = work.approvals[-1].decision if approvals.standing(work) else None
    if decision and decision.outcome is not Outcome.APPROVED:
        return decision.at
    return work.entered_at if work.open_approval or (work.finished_at and not work.succeeded) else None


def _is_worth_another_try(work: Work[InvoiceData], now: datetime) -> bool:
    """The very same invoice is, unless it is still in review, a person rejected it, or the rules still do."""
    decision = work.approvals[-1].decision if work.approvals else None
    if work.open_approval or (decision and decision.outcome is Outcome.REJECTED):
        return False
    return work.phase != Phase.REJECTED or providers.rules().route(work.data.invoice, now.date())[0] is not Route.REJECT
