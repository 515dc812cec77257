"""The rules of the watermark: `not_sent → sending → sent | refused`."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from onceward.domain import attention
from onceward.domain.base import Json, digest
from onceward.domain.effects import (
    DRAFT,
    NOT_AFTER,
    Absent,
    Answer,
    Contract,
    Finding,
    NotTaken,
    Refused,
    Sent,
    Unknown,
)
from onceward.domain.records import Doubt, Effect, Watermark
from onceward.domain.recovery import Recovery, is_paused
from onceward.domain.work import Work


@dataclass(frozen=True)
class Journal:
    """The transitions of the effect that a piece of work keeps under `name`."""

    name: str
    contract: Contract
    first_retry: timedelta
    two_steps: bool = False

    def key(self, work: Work[Any]) -> str:
        """The effect's key, or the one that it would get now. No other effect has it."""
        return work.effects[self.name].key if self.name in work.effects else f"{work.id}-{self.name}-{work.seq}"

    def open(self, work: Work[Any], now: datetime, request: Json) -> None:
        """Freezes the request."""
        work.effects[self.name] = Effect(
            key=self.key(work), request=request, fingerprint=digest(request), created_at=now
        )

    def must_look(self, effect: Effect | None) -> bool:
        """Whether nothing may be sent until the provider has answered a lookup."""
        if effect is None:
            return self.contract.looks_first
        sent_before = effect.watermark is Watermark.SENDING or effect.overruled or effect.given_up_at is not None
        return sent_before or self.contract.looks_first

    def is_clear(self, work: Work[Any], now: datetime, finding: Finding | None) -> bool:
        """Whether a send is safe now. If it isn't, and the effect is not settled, the work rests or stops."""
        effect, recovery = work.effects[self.name], self._recovery(work, now)
        if effect.settled:
            return False
        if isinstance(finding, Sent):
            record_receipt(work, now, self.name, finding.receipt)
            return False
        if is_paused(effect, now):
            work.resume_at(effect.not_before)
            return False
        if self.must_look(effect) and not recovery.allows_a_send(finding):
            return False
        if effect.watermark is Watermark.SENDING and recovery.rules_out_earlier_sends(finding):
            rule_out(work, now, self.name)
        if isinstance(finding, Absent):
            effect.draft = effect.draft or next(iter(finding.drafts), None)
            work.loose_drafts = max(work.loose_drafts, len(finding.drafts))
        return True

    def needs_draft(self, effect: Effect) -> bool:
        return self.two_steps and effect.draft is None

    def begin_draft(self, work: Work[Any], now: datetime) -> None:
        work.loose_drafts += 1
        work.run.expected, work.run.throttled, work.run.excused = now, False, None
        work.note("drafting", now, key=work.effects[self.name].key)

    def end_draft(self, work: Work[Any], now: datetime, answer: Answer) -> None:
        """The first draft to be stored here is the only one that can become the effect."""
        effect = work.effects[self.name]
        if isinstance(answer, Refused | NotTaken):
            work.loose_drafts = max(0, work.loose_drafts - 1)
        if effect.settled or effect.draft:
            return
        match answer:
            case Sent():
                effect.draft = answer.receipt["id"]
            case Refused():
                self._refuse(work, now, answer)
            case NotTaken() | Unknown():
                self._fail(work, now, answer)

    def begin(self, work: Work[Any], now: datetime, sender: str, authority: str) -> None:
        """Writes the watermark."""
        effect = work.effects[self.name]
        repeat = effect.watermark is Watermark.SENDING
        if repeat:
            effect.given_up_at = now
        effect.watermark, effect.lease = Watermark.SENDING, now + self.contract.timeout
        effect.authority, effect.binding = authority, not self.contract.harmless
        effect.first_sent_at, effect.overruled, effect.lands_by = effect.first_sent_at or now, False, None
        # The oldest sender is kept for good, so the list can't empty while a dropped one is unanswered.
        effect.unanswered = [*effect.unanswered[:7], sender]
        # A replacement run can take over from a repeatable send at once; behind any other it could only wait.
        work.run.expected = now if self.contract.fenced or self.contract.key_window else effect.lease
        work.run.throttled, work.run.excused = False, None
        work.note("sending", now, key=effect.key, recovery=effect.given_up_at is not None)

    def outgoing(self, effect: Effect, began: datetime) -> Json:
        """What the sender that began then hands to the adapter."""
        if not self.contract.expiring:
            return with_draft(effect)
        assert self.contract.conclusive_after is not None
        # The other half allows for the provider's clock, and for its lookups to catch up.
        not_after = began + self.contract.timeout + self.contract.conclusive_after / 2
        return with_draft(effect) | {NOT_AFTER: int(not_after.timestamp())}

    def withdraw(self, work: Work[Any], now: datetime, finding: Finding | None) -> None:
        """Settles a send that must not be repeated: it either happened, or provably never will."""
        recovery = self._recovery(work, now)
        if not work.has(self.name, Watermark.SENDING):
            return
        if isinstance(finding, Sent):
            record_receipt(work, now, self.name, finding.receipt)
        elif recovery.rules_out_earlier_sends(finding):
            rule_out(work, now, self.name)
        else:
            recovery.wait(finding)

    def end(self, work: Work[Any], now: datetime, sender: str, answer: Answer) -> None:
        effect = work.effects[self.name]
        if effect.watermark is Watermark.SENT:
            return
        match answer:
            case Sent():
                record_receipt(work, now, self.name, answer.receipt, recovery=effect.unanswered != [sender])
            case _ if effect.watermark is not Watermark.SENDING:
                pass
            case Refused() if not answer.covers_earlier and effect.unanswered != [sender]:
                effect.unanswered = [other for other in effect.unanswered if other != sender]
                work.note("not_taken", now, key=effect.key, note=answer.cause)
                self._recovery(work, now).follow_a_refused_repeat(answer.cause)
            case Refused():
                _use_up_draft(work, effect)
                self._refuse(work, now, answer)
            case NotTaken():
                effect.unanswered = [other for other in effect.unanswered if other != sender]
                if not effect.unanswered:
                    effect.watermark, effect.first_sent_at, effect.lease = Watermark.NOT_SENT, None, None
                self._fail(work, now, answer)
            case Unknown():
                self._fail(work, now, answer)

    def _recovery(self, work: Work[Any], now: datetime) -> Recovery:
        # The second step is fenced by its draft's id. A send that was made without one has no fence.
        fenced = self.contract.fenced and not self.needs_draft(work.effects[self.name])
        return Recovery(work, now, self.name, self.contract, self.first_retry, fenced)

    def _refuse(self, work: Work[Any], now: datetime, answer: Refused) -> None:
        effect = work.effects[self.name]
        effect.watermark, effect.last_answer = Watermark.REFUSED, answer.cause
        work.note("refused", now, key=effect.key, note=answer.cause)
        if work.attention and work.attention.effect in (None, self.name):
            attention.clear(work, now)
        work.resume_at(now)

    def _fail(self, work: Work[Any], now: datetime, answer: NotTaken | Unknown) -> None:
        event = "not_taken" if isinstance(answer, NotTaken) else "no_answer"
        work.note(event, now, key=work.effects[self.name].key, note=answer.cause)
        self._recovery(work, now).back_off(answer)


def with_draft(effect: Effect) -> Json:
    return effect.request | ({DRAFT: effect.draft} if effect.draft else {})


def name_in(key: str, work_id: str) -> str:
    """The name that `Journal.key` made this key from."""
    return key.removeprefix(f"{work_id}-").rpartition("-")[0]


def record_receipt(work: Work[Any], now: datetime, name: str, receipt: Json, *, recovery: bool = True) -> None:
    effect = work.effects[name]
    effect.watermark, effect.receipt, effect.unanswered = Watermark.SENT, receipt or {"id": effect.key}, []
    if effect.receipt.get("id") == effect.draft:
        _use_up_draft(work, effect)
    work.note("sent", now, key=effect.key, recovery=recovery)
    if work.attention and work.attention.effect == name:
        attention.clear(work, now)
    work.resume_at(now)


def rule_out(work: Work[Any], now: datetime, name: str) -> None:
    """No request so far has had an effect, or still can."""
    effect = work.effects[name]
    effect.watermark, effect.unanswered, effect.first_sent_at = Watermark.NOT_SENT, [], None
    effect.given_up_at = now
    work.note("withdrawn", now, key=effect.key, recovery=True)
    if work.attention and work.attention.effect == name:
        attention.clear(work, now)
    work.resume_at(now)


def _use_up_draft(work: Work[Any], effect: Effect) -> None:
    if effect.draft:
        work.loose_drafts = max(0, work.loose_drafts - 1)


def report_refusal(
    work: Work[Any],
    now: datetime,
    name: str | None,
    *,
    reason: str = "provider_refused",
    known: str = "The provider refused the request and did nothing",
    check: str = "Remove the cause, in the provider or in the app's settings, and retry; or abandon the work.",
    cause: str | None = None,
) -> None:
    """Stops the work for a person, whose `retry` sends the effect `name` again under a new key."""
    cause = cause or (work.effects[name].last_answer if name else None)
    attention.open(work, now, Doubt.INTERVENTION, reason, known=f"{known}: {cause}", check=check, effect=name)
    work.resume_at(None)
