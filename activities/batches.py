import asyncio
from datetime import datetime, timedelta
from functools import partial

from onceward.lowlevel import (
    STORED,
    Conflict,
    State,
    StepContext,
    Submission,
    TooLarge,
    Work,
    admission,
    cancel_children,
    lists,
    next_backoff,
    place,
    services,
    utcnow,
)
from scenarios.invoices import batch, flow
from scenarios.invoices.batch import BatchData, Slice, batches
from scenarios.invoices.flow import InvoiceData
from scenarios.invoices.invoice import Row, RowError
from scenarios.invoices.phases import BatchPhase as Phase

SLICE_ROWS = 50
SLICE_BYTES = 256 * 1024
"""More than the longest row."""


@batches.activity(Phase.ADMITTING)
async def admit_rows(ctx: StepContext[BatchData]) -> None:
    """One slice. The next queues behind its invoices, so a batch never runs far ahead of the workers."""
    work, data = ctx.work, ctx.work.data
    content = await services().documents.get(data.rows, data.offset, SLICE_BYTES)
    lines = content.split(b"\n")[:-1][:SLICE_ROWS]
    done = Slice(offset=data.offset, length=sum(map(len, lines)) + len(lines))

    async def admit(index: int, line: bytes) -> None:
        row = Row.model_validate_json(line, context=STORED)
        request = Submission(
            input_id=f"{work.input_id}.{index}", by=work.requester, at=utcnow(), first_seen=work.created_at
        )
        invoice = InvoiceData.of(row, data.document)
        new, again = flow.admit(invoice, request, place(work.id, index, row.row))
        try:
            child = await admission.enter(services().ledger, new, again)
        except (Conflict, TooLarge) as problem:
            done.conflicts.append(RowError(file=row.file, row=row.row, cause=f"{problem.detail} See {new.id}."))
            return
        if child.input_id == request.input_id:
            done.admitted += 1
            ctx.children.append(child)
        else:
            done.duplicates += 1

    await asyncio.gather(*(admit(index, line) for index, line in enumerate(lines, data.done)))
    await ctx.change(partial(batch.count, done=done))


@batches.activity(Phase.POSTING, gives=bool)
async def wait_for_rows(ctx: StepContext[BatchData]) -> None:
    """A batch has been processed once none of its invoices can move without a person."""
    running = any(member.state is State.RUNNING for member in await lists.members(services().ledger, ctx.work.id))

    def check(work: Work[BatchData], now: datetime) -> None:
        if running:
            work.resume_at(next_backoff(work.entered_at, now, timedelta(seconds=1), timedelta(minutes=5)))
        else:
            work.conclude(not (work.data.unreadable or work.data.conflicts))

    await ctx.change(check)


@batches.activity(Phase.POSTING)
async def cancel_rows(ctx: StepContext[BatchData]) -> None:
    """An invoice that has been posted, or is being, stays so."""
    await ctx.take_time(timedelta(minutes=10))
    await cancel_children(ctx, flow.invoices, ctx.work.id, ctx.work.input_id)
    await ctx.change(lambda work, _: work.conclude())
