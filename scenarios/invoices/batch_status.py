"""What has become of a batch's rows."""

import json
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta

from onceward.lowlevel import AnyWork, Json, NotFound, State, lists, services, utcnow
from scenarios.invoices.batch import CALLS_FOR_A_SLICE, BatchData
from scenarios.invoices.phases import InvoicePhase
from scenarios.invoices.providers import books, pace


async def batch_details(work: AnyWork) -> Json:
    """Counts are live: an invoice that is approved after its batch was processed moves to `posted`."""
    app, data = services(), BatchData.model_validate(work.data)
    members = [member for member in await lists.members(app.ledger, work.id) if member.index < data.done]
    errors: list[Json] = []
    with suppress(NotFound):  # retention deletes the documents before it marks the record
        errors = json.loads(await app.documents.get(data.errors)) if data.unreadable and not work.purged else []
    if data.conflicts:
        errors += [error for part in await app.ledger.attachments(work.id, "conflicts") for error in part["errors"]]
    counts = Counter(member.state if member.state is State.ATTENTION else member.phase for member in members)
    counts.update(
        {
            InvoicePhase.POSTED: data.admitted - len(members),
            "duplicate": data.duplicates,
            "error": data.unreadable + data.conflicts,
            "queued": data.total - data.unreadable - data.done,
        }
    )
    return {
        "total": data.total,
        "counts": dict(+counts),
        **({"expectedEnd": end.isoformat()} if (end := _expected_end(work, data, members)) else {}),
        "errors": errors,
        "unusedColumns": data.unused_columns,
        "held": [
            {"row": member.row, "workId": member.work_id, "state": member.state, "phase": member.phase}
            for member in members
            if member.state is not State.RUNNING
        ],
    }


def _expected_end(work: AnyWork, data: BatchData, members: list[lists.Member]) -> datetime | None:
    """When every row will have been posted or held, at the rate so far and within the books' daily limit."""
    running = sum(member.state is State.RUNNING for member in members)
    dealt_with, left = data.done - running, data.total - data.unreadable - data.done + running
    if work.finished_at or work.attention or not left:
        return None
    now, limits = utcnow(), pace()
    calls = left / books().slice_rows * CALLS_FOR_A_SLICE
    by_the_limits = timedelta(minutes=calls / limits["per_minute"]) if limits else timedelta(0)
    if limits and (days := calls // limits["per_day"]):
        by_the_limits = timedelta(days=days)
    so_far = (now - work.created_at) / dealt_with * left if dealt_with else timedelta(0)
    return (now + max(so_far, by_the_limits, timedelta(seconds=1))).replace(microsecond=0)
