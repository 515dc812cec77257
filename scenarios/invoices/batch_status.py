"""What has become of a batch's rows."""

import json
from collections import Counter
from contextlib import suppress

from onceward.lowlevel import AnyWork, Json, NotFound, State, lists, services
from scenarios.invoices.batch import BatchData
from scenarios.invoices.phases import InvoicePhase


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
        "errors": errors,
        "unusedColumns": data.unused_columns,
        "held": [
            {"row": member.row, "workId": member.work_id, "state": member.state, "phase": member.phase}
            for member in members
            if member.state is not State.RUNNING
        ],
    }
