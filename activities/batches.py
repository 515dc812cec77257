import asyncio
from datetime import datetime, timedelta
from functools import partial

import azure.durable_functions as df

from activities.step import step
from onceward.domain.base import STORED
from onceward.domain.invoices import batch, flow
from onceward.domain.invoices.batch import BATCH, BatchData, Slice
from onceward.domain.invoices.flow import InvoiceData
from onceward.domain.invoices.invoice import Row, RowError
from onceward.domain.phases import BatchPhase as Phase
from onceward.domain.problems import Conflict, TooLarge
from onceward.domain.step import Extras
from onceward.domain.work import Request, State, Work, widening
from onceward.ledger import admission, lists
from onceward.ledger.records import utcnow
from onceward.ledger.turn import Turn
from onceward.services import Services

blueprint = df.Blueprint()

SLICE_ROWS = 50
SLICE_BYTES = 256 * 1024
"""More than the longest row."""


@step(blueprint, BATCH, Phase.ADMITTING)
async def admit_batch_rows(turn: Turn[BatchData], app: Services) -> Extras:
    work, data = turn.work, turn.work.data
    content = await app.documents.get(data.rows, data.offset, SLICE_BYTES)
    lines = content.split(b"\n")[:-1][:SLICE_ROWS]
    done = Slice(offset=data.offset, length=sum(map(len, lines)) + len(lines))
    children = []

    async def admit(index: int, line: bytes) -> None:
        row = Row.model_validate_json(line, context=STORED)
        request = Request(
            input_id=f"{work.input_id}.{index}", by=work.requester, at=utcnow(), first_seen=work.created_at
        )
        invoice = InvoiceData(invoice=row.invoice, document=data.document, content=row.content)
        new, again = flow.admit(invoice, request, app.invoice_rules, batch.place(work, index, row))
        try:
            child = await admission.enter(app.ledger, new, again)
        except (Conflict, TooLarge) as problem:
            done.conflicts.append(RowError(file=row.file, row=row.row, cause=f"{problem.detail} See {new.id}."))
            return
        if child.input_id != request.input_id:
            done.duplicates += 1
            return
        done.admitted += 1
        if not child.over:
            children.append(child.step(utcnow()))

    await asyncio.gather(*(admit(index, line) for index, line in enumerate(lines, data.done)))
    await turn.change(partial(batch.count, done=done))
    return {"children": children}


@step(blueprint, BATCH, Phase.POSTING)
async def check_batch(turn: Turn[BatchData], app: Services) -> None:
    """A batch has been processed once none of its invoices can move without a person."""
    running = any(member.state is State.RUNNING for member in await lists.members(app.ledger, turn.work.id))

    def check(work: Work[BatchData], now: datetime) -> None:
        if running:
            work.rest(widening(work.entered_at, now, timedelta(seconds=1), timedelta(minutes=5)))
        else:
            work.finish(Phase.PROCESSED, now, succeeded=not (work.data.unreadable or work.data.conflicts))

    await turn.change(check)
