"""Cancelling and withdrawing work, of any workflow."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from onceward.domain.outcomes import Cancelled, Withdrawn
from onceward.domain.people import Verb
from onceward.domain.problems import Forbidden
from onceward.domain.records import Interruption
from onceward.ledger.records import Record
from onceward.runtime.definition import Definition
from onceward.web.context import WorkId, change_and_wake, current_caller, readable, workflow_of
from onceward.web.views import Reason, Summary, accepted

router = APIRouter(tags=["work"])


@router.post("/work/{workId}/cancel", status_code=202)
async def cancel(work_id: WorkId, response: Response, body: Reason | None = None) -> Summary:
    """No effect starts after this but those that undo. A request that is under way is settled first."""
    workflow, caller = workflow_of(work_id), current_caller.get()
    if not any(caller.may(workflow.scenario, verb) for verb in workflow.cancelled_by):
        caller.require(workflow.scenario, workflow.cancelled_by[0])
    return await _interrupt(workflow, await readable(work_id, workflow.record), Cancelled.code, body, response)


@router.post("/work/{workId}/withdraw", status_code=202)
async def withdraw(work_id: WorkId, response: Response, body: Reason | None = None) -> Summary:
    """The same, for the requester."""
    workflow, caller = workflow_of(work_id), current_caller.get()
    caller.require(workflow.scenario, Verb.SUBMIT)
    record = await readable(work_id, workflow.record)
    if caller.person.id != record.work.requester.id:
        raise Forbidden("Only its requester can withdraw this. An operator can cancel it.")
    return await _interrupt(workflow, record, Withdrawn.code, body, response)


async def _interrupt(
    workflow: Definition[Any], record: Record[Any], code: str, body: Reason | None, response: Response
) -> Summary:
    interruption = Interruption(code=code, by=current_caller.get().person, reason=body.reason if body else None)
    await change_and_wake(record, partial(workflow.interrupt, interruption=interruption))
    return accepted(record.work, response)
