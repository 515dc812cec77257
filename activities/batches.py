from collections import defaultdict
from datetime import datetime, timedelta
from functools import partial

from onceward.lowlevel import (
    STORED,
    Conflict,
    Record,
    State,
    StepContext,
    Submission,
    TooLarge,
    Traffic,
    Work,
    admission,
    cancel_children,
    lists,
    next_backoff,
    place,
    services,
    take_along,
    together,
    utcnow,
)
from scenarios.invoices import backfill, batch, flow
from scenarios.invoices.admitting import Again, Arrival
from scenarios.invoices.batch import BatchData, Slice, batches
from scenarios.invoices.flow import InvoiceData
from scenarios.invoices.invoice import Row, RowError
from scenarios.invoices.phases import BatchPhase as Phase
from scenarios.invoices.providers import books, pace
from scenarios.invoices.rules import Screening
from scenarios.invoices.screening import screen

SLICE_BYTES = 320 * 1024
"""More than the longest row."""


@batches.activity(Phase.ADMITTING, traffic=Traffic(pace, calls=batch.CALLS_FOR_A_SLICE, gives_way=True))
async def admit_rows(ctx: StepContext[BatchData]) -> None:
    """One slice, whose invoices are posted together if they need nobody."""
    work, data = ctx.work, ctx.work.data
    if not await backfill.has_caught_up():
        await ctx.change(lambda work, now: work.resume_at(now + timedelta(seconds=1)))
        return
    content = await services().documents.get(data.rows, data.offset, SLICE_BYTES)
    lines = content.split(b"\n")[:-1][: books().slice_rows]
    done = Slice(offset=data.offset, length=sum(map(len, lines)) + len(lines))
    arrivals = [_arrival(work, index, line) for index, line in enumerate(lines, data.done)]
    by_id: dict[str, list[tuple[Arrival, Screening]]] = defaultdict(list)
    for arrival, found in zip(arrivals, await screen([each.to_screen for each in arrivals]), strict=True):
        by_id[arrival.to_screen[0]].append((arrival, found))

    ours: dict[str, Record[InvoiceData]] = {}

    async def enter(new: Work[InvoiceData], again: Again) -> Work[InvoiceData]:
        record = await admission.enter(services().ledger, new, again)
        if record.work.input_id == new.input_id:
            ours[new.id] = record
        return record.work

    async def admit_in_order(namesakes: list[tuple[Arrival, Screening]]) -> None:
        for arrival, found in namesakes:
            try:
                child = await arrival.admit(found, enter)
            except (Conflict, TooLarge) as problem:
                cause = f"{problem.detail} See {problem.members.get('workId', arrival.to_screen[0])}."
                done.conflicts.append(RowError(file=arrival.row.file, row=arrival.row.row, cause=cause))
                continue
            if child.input_id == arrival.request.input_id:
                done.admitted += 1
            else:
                done.duplicates += 1

    await together(map(admit_in_order, by_id.values()))
    await take_along(ctx, flow.invoices, list(ours.values()))
    await ctx.change(partial(batch.count, done=done))


def _arrival(work: Work[BatchData], index: int, line: bytes) -> Arrival:
    row = Row.model_validate_json(line, context=STORED)
    request = Submission(
        input_id=f"{work.input_id}.{index}", by=work.requester, at=utcnow(), first_seen=work.created_at
    )
    return Arrival(row, request, lambda _: work.data.document, place(work.id, index, row.row))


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
