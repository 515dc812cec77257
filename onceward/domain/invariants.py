"""What no commit may do, whatever a workflow's author writes. The ledger checks each change against these."""

from collections.abc import Iterator
from typing import Any

from onceward.domain import approvals
from onceward.domain.problems import BrokenRule
from onceward.domain.records import Effect, Watermark
from onceward.domain.work import Work

APPROVAL = "approval"
"""The authority of an effect that people must have approved: in every stage, or as `approval:STEP,STEP` in those."""

_SETTLING = ("sent", "refused", "not_taken", "withdrawn", "resolved", "taken_over")


def check(before: Work[Any], after: Work[Any]) -> None:
    for breach in (
        *_journal_breaches(before, after),
        *_send_breaches(before, after),
        *_approval_breaches(before, after),
    ):
        raise BrokenRule(breach)


def _journal_breaches(before: Work[Any], after: Work[Any]) -> Iterator[str]:
    settled = {entry.key for entry in after.timeline if entry.seq > before.seq and entry.event in _SETTLING}
    for name, was in before.effects.items():
        now = _same_effect(after, name, was)
        if was.in_doubt and not (now and now.in_doubt) and was.key not in settled:
            yield f"The effect {name} may have happened, so it can't be forgotten."
        happened = was.binding and was.watermark in (Watermark.SENT, Watermark.ABANDONED)
        if happened and after.round == before.round and not (now and now.binding and now.settled):
            yield f"The effect {name} has been sent, so it stays in the journal until the next round."
    if after.finished_at and not before.finished_at:
        for name in _in_doubt(after):
            yield f"The effect {name} may have happened, so the work can't end yet."


def _send_breaches(before: Work[Any], after: Work[Any]) -> Iterator[str]:
    for name, effect in after.effects.items():
        was = _same_effect(before, name, effect)
        if set(effect.unanswered) <= set(was.unanswered if was else []):
            continue
        if not effect.authority:
            yield f"The effect {name} names nothing that authorises it."
        kind, _, steps = (effect.authority or "").partition(":")
        if kind == APPROVAL and not approvals.granted(after, *filter(None, steps.split(","))):
            yield f"The effect {name} needs an approval, and none is on record."
        if effect.binding and not (was and was.in_doubt):
            in_hand = set(after.progress.current if after.progress else [])
            for other in _in_doubt(after) - (in_hand if name in in_hand else {name}):  # steps in parallel may overlap
                yield f"The effect {other} may have happened, so {name} can't be sent yet."


def _approval_breaches(before: Work[Any], after: Work[Any]) -> Iterator[str]:
    if after.round < before.round:
        yield "The work can't go back to an earlier round."
    kept = {approval.id: approval for approval in after.approvals}
    for was in before.approvals:
        now = kept.get(was.id)
        if now is None or (now != was if was.decision else (now.subject, now.people) != (was.subject, was.people)):
            yield f"The approval {was.id} can't be changed or removed."
    for approver in approvals.approvers(after) - approvals.approvers(before):
        if approver in (after.requester.id, *after.submitters):
            yield "Someone who submitted the work can't approve it."


def _same_effect(work: Work[Any], name: str, effect: Effect) -> Effect | None:
    found = work.effects.get(name)
    return found if found and found.key == effect.key else None


def _in_doubt(work: Work[Any]) -> set[str]:
    return {name for name, effect in work.effects.items() if effect.in_doubt}
