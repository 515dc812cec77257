"""A correction takes the place of its originals: one that is waiting is cancelled, and one that is posted is offset."""

from datetime import datetime, timedelta
from functools import partial

from onceward import Cancelled, Rejected
from onceward.lowlevel import (
    Doubt,
    Interruption,
    StepContext,
    Submission,
    Traffic,
    Watermark,
    Work,
    admission,
    attention,
    next_backoff,
    services,
    utcnow,
)
from scenarios.invoices.evidence import is_live
from scenarios.invoices.flow import BILL, InvoiceData, invoices
from scenarios.invoices.invoice import COMMERCIAL, CREDIT_NOTE, Invoice
from scenarios.invoices.phases import InvoicePhase as Phase
from scenarios.invoices.providers import books, pace
from scenarios.invoices.screening import credit_in_full, is_older, originals_of

NOT_OFFSET = "not_offset"

type InvoiceWork = Work[InvoiceData]


@invoices.rule
def is_a_correction(work: InvoiceWork, _now: datetime) -> bool:
    return work.data.invoice.is_correction


@invoices.activity(Phase.APPROVED, traffic=Traffic(pace))
async def offset_originals(ctx: StepContext[InvoiceData]) -> None:
    originals: list[InvoiceWork] = []
    queue = await originals_of(ctx.work)
    for work_id in queue:
        record = await services().ledger.open(work_id, invoices.record)
        if is_older(record.work, ctx.work):
            await ctx.change(partial(_take_on, original=work_id))
            if not ctx.holds:
                return
            await record.change(partial(_retire, by=ctx.work.id))
            originals.append(record.work)
        elif is_live(record.work):
            await ctx.change(partial(_give_way, to=work_id))
            return
        if (successor := record.work.data.replaced_by) and successor not in (ctx.work.id, *queue):
            queue.append(successor)
    for original in originals:
        if not await _is_out_of_the_books(ctx, original):
            return
    await ctx.change(lambda work, _: work.conclude())


def _take_on(work: InvoiceWork, _now: datetime, *, original: str) -> None:
    """From here on, cancelling the correction would leave the original offset and nothing in its place."""
    assert work.progress
    work.data.replaces += [original] * (original not in work.data.replaces)
    work.progress.fruitful = [offset_originals.name]


def _give_way(work: InvoiceWork, _now: datetime, *, to: str) -> None:
    work.conclude(Rejected, note=f"A later correction, {to}, has replaced what this corrects.")


def _retire(original: InvoiceWork, now: datetime, *, by: str) -> None:
    """It can't be taken up again. A correction that has begun its own offsetting is left to finish."""
    if not original.data.replaced_by:
        original.data.replaced_by = by
        original.note("replaced", now, reference=by)
    is_stopping = original.progress and original.progress.interruption
    if not (original.finished_at or is_stopping or original.data.replaces or original.has(BILL, Watermark.SENT)):
        invoices.interrupt(original, now, interruption=Interruption(code=Cancelled.code, reason=f"{by} corrects it."))


async def _is_out_of_the_books(ctx: StepContext[InvoiceData], original: InvoiceWork) -> bool:
    """If it isn't yet, the correction waits or stops."""
    bill_id = original.data.bill_id
    if reversal := await services().ledger.find(_reversal_id(original.id), invoices.record):
        return await _is_offset_by(ctx, original, reversal.work, "reversal")
    if bill_id and (credit := await credit_in_full(original)):
        return await _is_offset_by(ctx, original, credit, "credit note")
    if bill_id:
        if not (stands := await ctx.read(books().stands(bill_id), ctx.first_retry)):
            return stands is False
        ctx.children.append((await admission.enter(services().ledger, _reversal(ctx.work, original), None)).work)
    elif original.finished_at:
        cause = "It was abandoned while its bill was in doubt."
        return not original.has(BILL, Watermark.ABANDONED, Watermark.SENT) or await _a_person_has_offset(
            ctx, original, cause
        )
    await ctx.change(_wait)
    return False


async def _is_offset_by(ctx: StepContext[InvoiceData], original: InvoiceWork, offset: InvoiceWork, kind: str) -> bool:
    if not offset.finished_at:
        await ctx.change(_wait)
        return False
    cause = f"Its {kind}, {offset.id}, was {offset.phase}."
    return offset.succeeded or await _a_person_has_offset(ctx, original, cause)


def _wait(work: InvoiceWork, now: datetime) -> None:
    work.resume_at(next_backoff(work.entered_at, now, timedelta(seconds=1), timedelta(minutes=15)))


async def _a_person_has_offset(ctx: StepContext[InvoiceData], original: InvoiceWork, cause: str) -> bool:
    def ask(work: InvoiceWork, now: datetime) -> None:
        work.data.left_to_a_person.setdefault(original.id, now)
        known = f"The books may still hold {original.data.invoice} ({original.id}), which this corrects. {cause}"
        check = "If they do, void or credit it there. Then retry, and the correction is posted."
        attention.open(work, now, Doubt.INTERVENTION, NOT_OFFSET, known=known, check=check)
        work.resume_at(None)

    asked = ctx.work.data.left_to_a_person.get(original.id)
    if asked and any(ruling.reason == NOT_OFFSET and ruling.at >= asked for ruling in ctx.work.rulings):
        return True
    await ctx.change(ask)
    return False


def _reversal_id(original: str) -> str:
    """However many corrections there are, a bill has one reversal. A search for the original's id finds it."""
    return invoices.id(original, "reversal")


def _reversal(correction: InvoiceWork, original: InvoiceWork) -> InvoiceWork:
    """It mirrors the request that was posted, whatever the settings are today."""
    was, day = original.data.invoice, correction.data.invoice.issued
    number, beside = f"{was.number[:240]} reversed", list(map(_reversal_id, correction.data.replaces))
    request = books().reversal_of(original.effects[BILL].request, number, day, beside)
    opposite = Invoice(
        supplier=was.supplier,
        number=number,
        issued=day,
        currency=was.currency,
        payable=abs(was.total),
        type_code=COMMERCIAL if was.is_credit else CREDIT_NOTE,
        description=f"Offsets {original.id}, which {correction.id} corrects.",
    )
    submission = Submission(input_id=f"{correction.input_id}.reversal", by=correction.requester, at=utcnow())
    data = InvoiceData(invoice=opposite, reversal=request)
    work = invoices.new(_reversal_id(original.id), f"{was.supplier} {number}", data, Phase.RECEIVED, submission)
    invoices.begin(work, submission.at)
    return work
