"""A fenced attempt's transitions: drain, delete one thing at a time, and watch for a claim that comes late."""

from datetime import datetime, timedelta

from onceward.lowlevel import Effect, Watermark, attention, digest, journal
from scenarios.tenants.attempt import Aftermath, Present
from scenarios.tenants.onboarding import OVERDUE, Tenant, note_the_stop, remember_stray_claim, stop, tell

AUTHORITY = "proved ownership"
_DELETE = "delete-"
_LAST_LOOKS = timedelta(hours=2)


def deletion_name(victim: Present, *, stray: bool) -> str:
    """A stray claim is no part of the attempt, whose own record may yet have to go."""
    return ("stray-" if stray else _DELETE) + digest(victim.id.lower(), victim.etag)[:8]


def accepted_deletion(work: Tenant) -> tuple[str, Effect] | None:
    """The delete that ARM has accepted and that has not been confirmed yet."""
    for name, effect in work.effects.items():
        accepted = name.startswith(_DELETE) and effect.watermark is Watermark.SENT
        if accepted and effect.request["id"].lower() not in work.data.attempt.deleted:
            return name, effect
    return None


def follow_drain(work: Tenant, now: datetime, *, aftermath: Aftermath, poll: timedelta) -> None:
    attempt = work.data.attempt
    attempt.created, attempt.unsettled = aftermath.created, aftermath.unsettled
    if aftermath.unsettled:
        work.resume_at(now + poll)
    else:
        attempt.deadline = None
        work.conclude()


def follow_deletion(work: Tenant, now: datetime, *, name: str, outcome: bool | str, poll: timedelta) -> None:
    """`outcome` is whether the resource is gone, or why it could not be deleted."""
    effect, attempt = work.effects[name], work.data.attempt
    resource = effect.request["id"]
    attempt.unsettled = [] if outcome else [resource]
    if isinstance(outcome, str):
        effect.watermark, effect.last_answer = Watermark.REFUSED, outcome
        follow_refusal(work, now, name=name)
    elif not outcome:
        work.resume_at(now + poll)
    elif resource.lower() not in attempt.deleted:
        attempt.deleted.append(resource.lower())
        attempt.deadline = None
        attention.clear(work, now, *OVERDUE)
        work.note("deleted", now, key=effect.key, note=resource)
        work.resume_at(now)


def follow_refusal(work: Tenant, now: datetime, *, name: str) -> None:
    effect = work.effects[name]
    if effect.watermark is Watermark.REFUSED:
        known, check = f"{effect.request['id']} could not be deleted", "Remove the cause, such as a lock, and retry."
        journal.report_refusal(work, now, name, reason="delete_failed", known=known, check=check)
        note_the_stop(work)


def keep(work: Tenant, now: datetime, *, doubts: list[str]) -> None:
    check = "Move out what is not this attempt's and retry, or abandon and delete by hand."
    stop(work, now, "ownership_unproved", " ".join(doubts), check)


def finish(work: Tenant, _now: datetime) -> None:
    remember_stray_claim(work)
    work.conclude(bool(work.data.stray_claims))


def follow_watch(
    work: Tenant, now: datetime, *, looked_at: datetime, clear: bool, period: timedelta, pause: timedelta
) -> None:
    """`looked_at` is when the look began, and `clear` whether it showed that there is no stray claim."""
    end = max(work.data.stray_claims.values()) + period
    if clear and looked_at >= end:
        work.data.stray_claims = {}
        work.conclude()
    elif clear:
        work.resume_at(min(now + pause, end))
    elif looked_at >= work.budget_end(end, _LAST_LOOKS) and not work.attention:
        known = f"ARM would not show that no stray claim holds {work.data.record_id}."
        tell(work, now, "operation_unsettled", known, "Check the app's access to the DNS zone.")
