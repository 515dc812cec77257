"""An invoice's transitions, from admission to a posted bill."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from onceward.domain import approvals, invariants, journal
from onceward.domain.base import fold
from onceward.domain.invoices.rules import Route, Rules
from onceward.domain.invoices.versions import HEADLINE, Version, changes
from onceward.domain.phases import InvoicePhase as Phase
from onceward.domain.problems import Conflict
from onceward.domain.records import Outcome
from onceward.domain.resolutions import ABANDONED
from onceward.domain.work import Kind, Request, Work

BILL = "bill"
MAX_INPUTS = 20
ENDS = (Phase.POSTED, Phase.REJECTED, Phase.EXPIRED, ABANDONED)


class InvoiceData(Version):
    reasons: list[str] = []
    earlier_inputs: list[str] = []
    bill_id: str | None = None


INVOICE = Kind("invoice", "invoices", Work[InvoiceData])


def admit(
    data: InvoiceData, request: Request, rules: Rules, place: str | None = None
) -> tuple[Work[InvoiceData], Callable[[Work[InvoiceData], datetime], None]]:
    """New work, and the transition to apply instead if its id is taken. `place` is its row in a batch."""
    invoice = data.invoice
    work_id = INVOICE.id(*invoice.identity)
    work = INVOICE.new(work_id, f"{invoice.supplier} {invoice.number}", data, Phase.RECEIVED, request)
    work.groups = [place] if place else []
    _route(work, request.at, rules)
    return work, partial(_readmit, data=data, request=request, rules=rules, place=place)


def _readmit(
    work: Work[InvoiceData], now: datetime, *, data: InvoiceData, request: Request, rules: Rules, place: str | None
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
    if not differing and not (replaceable and _is_worth_another_try(work, now, rules)):
        return
    if len(work.data.earlier_inputs) + 1 >= MAX_INPUTS:
        raise Conflict(f"This invoice has been sent in {MAX_INPUTS} times, which is the limit.", workId=work.id)
    work.data = data.model_copy(deep=True, update={"earlier_inputs": [*work.data.earlier_inputs, work.input_id]})
    work.resubmit(request, now)
    work.groups += [place] if place else []
    work.reopen(Phase.RECEIVED, now, by=request.by)
    _route(work, now, rules, differing)


def _replaceable_since(work: Work[InvoiceData]) -> datetime | None:
    """None from its approval on, unless it then ends unposted."""
    decision = work.approvals[-1].decision if approvals.standing(work) else None
    if decision and decision.outcome is not Outcome.APPROVED:
        return decision.at
    return work.entered_at if work.open_approval or (work.finished_at and not work.succeeded) else None


def _is_worth_another_try(work: Work[InvoiceData], now: datetime, rules: Rules) -> bool:
    """The very same invoice is, unless it is still in review, a person rejected it, or the rules still do."""
    decision = work.approvals[-1].decision if work.approvals else None
    if work.open_approval or (decision and decision.outcome is Outcome.REJECTED):
        return False
    return work.phase != Phase.REJECTED or rules.route(work.data.invoice, now.date())[0] is not Route.REJECT


def _route(work: Work[InvoiceData], now: datetime, rules: Rules, changed: Sequence[str] = ()) -> None:
    invoice = work.data.invoice
    # The books get the name as it is spelt in the settings. Any other spelling could become a new contact.
    invoice.supplier = rules.suppliers.get(fold(invoice.supplier), invoice.supplier)
    route, reasons = rules.route(invoice, now.date())
    if work.approvals and route is not Route.REJECT:
        # Otherwise a rejection could be undone by sending a smaller amount.
        route, reasons = Route.REVIEW, [*reasons, "An earlier version went to review and was not posted."]
        reasons += [f"This one differs in {' and '.join(changed)}."] * bool(changed)
    work.data.reasons, work.run.pace = reasons, rules.pace
    match route:
        case Route.POST:
            work.advance(Phase.APPROVED, now, decision="rules")
        case Route.REJECT:
            work.finish(Phase.REJECTED, now, succeeded=False, decision="rules", note=" ".join(reasons))
        case Route.REVIEW:
            work.advance(Phase.IN_REVIEW, now)
            subject = work.data.invoice.as_json()
            approvals.request(work, now, subject=subject, reasons=reasons, period=rules.review_period)


def authority(work: Work[InvoiceData]) -> str:
    return invariants.APPROVAL if work.approvals or work.data.reasons else "rules"


def follow_posting(work: Work[InvoiceData], now: datetime) -> None:
    if receipt := journal.receipt(work, now, BILL):
        work.data.bill_id = receipt["id"]
        work.finish(Phase.POSTED, now, succeeded=True, note=receipt.get("note"))
