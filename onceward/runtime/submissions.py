"""What an input means for a workflow that has no starter of its own."""

import json
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from onceward.domain.base import STORED, Json, fold
from onceward.domain.outcomes import Rejected
from onceward.domain.problems import Conflict, Invalid, TooLarge
from onceward.domain.records import Watermark
from onceward.domain.work import Submission, Work
from onceward.ledger.records import Transition
from onceward.runtime.children import Children

if TYPE_CHECKING:
    from onceward.runtime.workflow import Workflow

MAX_INPUT = 64_000
"""In characters of JSON. The record holds it again in each approval and each effect."""


def stored_form(message: BaseModel) -> Json:
    """Refuses what would not come back from the ledger as it was sent."""
    text = message.model_dump_json(ensure_ascii=True, by_alias=True, round_trip=True)
    if len(text) > MAX_INPUT:
        raise TooLarge(f"An input holds at most {MAX_INPUT:,} characters of JSON.")
    try:
        survives = type(message).model_validate_json(text, context=STORED).model_dump() == message.model_dump()
    except ValidationError:
        survives = False
    if not survives:
        raise Invalid(
            f"This {type(message).__name__} would change on being stored, as a secret or an excluded field does."
        )
    return dict(json.loads(text))


def submit[T: BaseModel](workflow: Workflow[T], data: T, request: Submission) -> tuple[Work[T], Transition[T, None]]:
    stored_form(data)
    key = str(workflow.key(data)) if workflow.key else request.input_id
    if not fold(key):
        raise Invalid(f"The key of this {workflow.name} is empty.")
    words = workflow.name.replace("_", " ").capitalize()
    title = workflow.title(data) if workflow.title else f"{words} {key if workflow.key else key[-8:]}"
    work = workflow.new(workflow.id(key), title[:600], data, workflow.first_phase, request)
    workflow.begin(work, request.at)
    return work, partial(_again, workflow=workflow, new=work, request=request)


def _again(work: Work[Any], now: datetime, *, workflow: Workflow[Any], new: Work[Any], request: Submission) -> None:
    """The same key again. Work that ended with nothing done can start over; otherwise the input must be the same."""
    if request.input_id == work.input_id:
        return
    same = work.data.model_dump() == new.data.model_dump()
    did_nothing = not any(effect.watermark in (Watermark.SENT, Watermark.ABANDONED) for effect in work.effects.values())
    did_nothing &= not any(isinstance(step, Children) and step.has_admitted(work) for step in workflow.steps.values())
    is_free = work.finished_at and not (work.succeeded or request.predates(work.finished_at)) and did_nothing
    if is_free and not (same and work.phase == Rejected.code):
        work.data, work.title = new.data, new.title
        work.resubmit(request, now)
        work.reopen(workflow.first_phase, now, by=request.by)
        workflow.begin(work, now)
    elif not same:
        raise Conflict(f"This {workflow.name} was admitted before, with other contents.", workId=work.id)
