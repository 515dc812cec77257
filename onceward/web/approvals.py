"""Open approvals, and decisions on them."""

from functools import partial
from typing import Annotated, Literal, Self

from fastapi import APIRouter
from pydantic import Field, model_validator

from onceward.domain import approvals
from onceward.domain.base import Model, Name, Text
from onceward.domain.people import Person
from onceward.domain.problems import Conflict
from onceward.domain.records import Approval, Decision, Outcome
from onceward.domain.work import State
from onceward.web.context import ItemId, change_and_wake, current_caller, readable
from onceward.web.views import Listing
from onceward.web.work import Paged

router = APIRouter(tags=["approvals"])


class OpenApproval(Approval):
    work_id: str
    title: str
    requester: Person


class Verdict(Model):
    decision: Literal["approve", "reject", "revise"]
    fingerprint: Annotated[str, Field(max_length=64, description="That of the approval that you read")]
    reason: Text | None = None
    options: Annotated[list[Name], Field(max_length=20, description="Of the approval's, those that you choose")] = []

    @model_validator(mode="after")
    def _explained(self) -> Self:
        if self.decision != "approve" and not self.reason:
            raise ValueError(f"a reason is needed to {self.decision}")
        return self


_OUTCOMES = {"approve": Outcome.APPROVED, "reject": Outcome.REJECTED, "revise": Outcome.REVISED}


@router.get("/approvals")
async def list_approvals(paging: Paged) -> Listing[OpenApproval]:
    """Nearest deadline first."""
    page = await paging.read(State.WAITING)
    items = [
        OpenApproval(work_id=work.id, title=work.title, requester=work.requester, **dict(work.open_approval))
        for work in page.items
        if work.open_approval
    ]
    return Listing(items=items, next=page.next, unreadable=page.unreadable)


@router.post("/approvals/{id}/decision")
async def decide(approval_id: ItemId, verdict: Verdict) -> Decision:
    """200 if your decision stands. Otherwise 409, with the `decision` that does."""
    caller, outcome = current_caller.get(), _OUTCOMES[verdict.decision]
    record = await readable(approval_id)
    decision = await change_and_wake(
        record,
        partial(
            approvals.decide,
            approval=await record.ledger.approval(record.work, approval_id),
            caller=caller,
            outcome=outcome,
            fingerprint=verdict.fingerprint,
            reason=verdict.reason,
            options=verdict.options,
        ),
    )
    if decision.by is None:
        ended = "expired" if decision.outcome is Outcome.EXPIRED else "was voided, by a correction or the work's end,"
        raise Conflict(f"This approval {ended} before you decided.", decision=decision.as_json())
    if (decision.by.id, decision.outcome) != (caller.person.id, outcome):
        raise Conflict(f"{decision.by.name} decided first: {decision.outcome}.", decision=decision.as_json())
    if (decision.reason, set(decision.options)) != (verdict.reason, set(verdict.options)):
        stands = "You have already decided, with another reason or other options. That one stands."
        raise Conflict(stands, decision=decision.as_json())
    return decision
