"""An approval gets one final decision: a person's before the deadline, or expiry from then on."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from onceward.domain.base import Json, digest
from onceward.domain.people import Caller, Verb
from onceward.domain.problems import Conflict, Forbidden, Invalid
from onceward.domain.records import Approval, Decision, Outcome
from onceward.domain.work import Work


def request(
    work: Work[Any],
    now: datetime,
    *,
    subject: Json,
    reasons: list[str],
    period: timedelta,
    step: str = "review",
    people: int = 1,
    role: str = Verb.APPROVE,
) -> Approval:
    """It replaces an earlier approval of the same `step`. Beside that of another it takes other people."""
    work.void_open_approval(now)
    approval_id = f"{work.id}.{work.seq + 1}"
    approval = Approval(
        id=approval_id,
        owner=f"{work.scenario}.{role}",
        step=step,
        subject=subject,
        reasons=reasons,
        fingerprint=digest(subject),
        deadline=now + period,
        people=people,
        round=work.round,
    )
    work.approvals.append(approval)
    work.note("approval_requested", now, note=" ".join(reasons))
    work.notify("approval.requested", approval_id, now, approvalId=approval_id, deadline=approval.deadline.isoformat())
    work.resume_at(approval.deadline)
    return approval


def standing(work: Work[Any]) -> dict[str, Approval]:
    """The latest approval of each step in this round."""
    return {approval.step: approval for approval in work.approvals if approval.round == work.round}


def approvers(work: Work[Any], *steps: str) -> set[str]:
    """The ids of those whose approval stands, of these steps or of any."""
    stages = [approval for step, approval in standing(work).items() if not steps or step in steps]
    decisions = (decision for approval in stages for decision in approval.decisions)
    return {decision.by.id for decision in decisions if decision.by and decision.outcome is Outcome.APPROVED}


def granted(work: Work[Any], *steps: str) -> bool:
    """Whether enough distinct people have approved each of these steps or, with none named, every stage there is."""
    stages = standing(work)
    needed = [stages.get(step) for step in steps or stages]
    if not needed or not all(each and each.decision and each.decision.outcome is Outcome.APPROVED for each in needed):
        return False
    return len(approvers(work, *steps)) >= sum(each.people for each in needed if each)


def may_decide(work: Work[Any], caller: Caller) -> bool:
    approval = work.open_approval
    is_other = not work.is_from(caller.person) and caller.person.id not in approvers(work)
    return approval is not None and caller.human and approval.owner in caller.roles and is_other


def decide(
    work: Work[Any],
    now: datetime,
    *,
    approval: Approval,
    caller: Caller,
    outcome: Outcome,
    fingerprint: str,
    reason: str | None,
    options: Sequence[str] = (),
) -> Decision:
    """Returns the decision that stands for this caller, which is another one if this came second or late.

    `approval` is the one that the caller named, as it was read. It may have left the record since it was decided.
    """
    caller.require_person(work.scenario, approval.owner.partition(".")[2])
    approval = next((own for own in work.approvals if own.id == approval.id), approval)
    earlier = next((each for each in approval.decisions if each.by and each.by.id == caller.person.id), None)
    if work.is_from(caller.person) and not earlier:
        raise Forbidden("You submitted this, or a version of it, so someone else must decide.")
    if fingerprint != approval.fingerprint:
        raise Conflict("The fingerprint is not that of this approval. Read it again before you decide.")
    if standing_decision := earlier or approval.decision:
        return standing_decision
    if approval is not work.open_approval:
        raise Conflict("This approval was closed before you decided.")
    if caller.person.id in approvers(work):
        raise Forbidden("You approved an earlier stage of this, so someone else must decide.")
    if outcome is Outcome.REVISED and not approval.revisable:
        raise Invalid("This can only be approved or rejected.", field="decision")
    if not set(options) <= approval.options.keys():
        raise Invalid(f"The options of this approval are: {', '.join(approval.options) or 'none'}.", field="options")
    decision = Decision(outcome=outcome, at=now, by=caller.person, reason=reason, options=sorted(set(options)))
    if now >= approval.deadline:
        decision = Decision(outcome=Outcome.EXPIRED, at=now)
    elif outcome is Outcome.APPROVED and len(approval.votes) + 1 < approval.people:
        approval.votes.append(decision)
        work.note("voted", now, decision=outcome, by=caller.person, note=reason)
        return decision
    work.wake(now)
    return _close(work, approval, decision)


def read(work: Work[Any], now: datetime) -> Decision | None:
    """The decision on the latest approval. While there is none, the work waits until the deadline."""
    approval = work.approvals[-1]
    if approval.decision:
        return approval.decision
    if now >= approval.deadline:
        return _close(work, approval, Decision(outcome=Outcome.EXPIRED, at=now))
    work.resume_at(approval.deadline)
    return None


def _close(work: Work[Any], approval: Approval, decision: Decision) -> Decision:
    approval.decision = decision
    work.note("decided", decision.at, decision=decision.outcome, by=decision.by, note=decision.reason)
    return decision
