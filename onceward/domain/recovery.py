"""What a lookup allows after a request with no answer, and how long to wait when it allows nothing."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from onceward.domain import attention
from onceward.domain.effects import LONGEST_PAUSE, TOO_SLOW, Absent, Contract, Finding, NotTaken, Unknown, Untraceable
from onceward.domain.records import Doubt, Effect, Resolution, Watermark
from onceward.domain.work import Work, next_backoff

_LONGEST_EXTRA_PAUSE = timedelta(minutes=10)
_SLOW_STARTS_EXCUSED = 4
_DID_IT_HAPPEN = (Resolution.HAPPENED, Resolution.DID_NOT_HAPPEN)


def is_paused(effect: Effect, now: datetime) -> bool:
    """Whether the provider has asked to be left alone."""
    return effect.not_before is not None and now < effect.not_before <= now + LONGEST_PAUSE


@dataclass(frozen=True)
class Recovery:
    """One effect of one piece of work, at one moment."""

    work: Work[Any]
    now: datetime
    name: str
    contract: Contract
    first_retry: timedelta
    fenced: bool

    @property
    def effect(self) -> Effect:
        return self.work.effects[self.name]

    def allows_a_send(self, finding: Finding | None) -> bool:
        """If it doesn't, the work rests or stops for a person."""
        if isinstance(finding, Absent) and (unknown := set(finding.lookalikes) - set(self.effect.dismissed)):
            self._ask_about_lookalikes(sorted(unknown))
            return False
        if isinstance(finding, Absent | Untraceable):
            in_doubt = self.effect.watermark is Watermark.SENDING
            if not in_doubt or self.fenced or self._key_holds(finding) or self.rules_out_earlier_sends(finding):
                return True
        self.wait(finding)
        return False

    def rules_out_earlier_sends(self, finding: Finding | None) -> bool:
        """By the provider's word or by a person's. Neither counts until the last request has had time to land."""
        if not isinstance(finding, Absent | Untraceable):
            return False
        if self.effect.overruled and self.now >= self._lands_by:
            return True
        settle = self.contract.conclusive_after
        return isinstance(finding, Absent) and settle is not None and self.now >= self._conclusive_at(settle)

    def wait(self, finding: Finding | None) -> None:
        """Rests until the next lookup, and stops for a person if no lookup could settle it."""
        if isinstance(finding, NotTaken | Unknown):
            self.back_off(finding)
        elif finding is None:  # it was paused, or another sender got in first and may come back with the receipt
            self.work.resume_at(
                self.effect.not_before if is_paused(self.effect, self.now) else self.now + self.first_retry
            )
        elif self.effect.overruled:
            self.work.resume_at(min(self._next_look, self._lands_by))
        elif self.now < self._lease:
            self.work.resume_at(min(self._next_look, self._lease))
        else:
            self.work.resume_at(self._next_look)
            if self.contract.conclusive_after is None or isinstance(finding, Untraceable):
                self._in_doubt("Nothing that the provider can be asked shows whether it acted, or still will.")

    def back_off(self, answer: NotTaken | Unknown) -> None:
        effect, work = self.effect, self.work
        pause = answer.pause if isinstance(answer, NotTaken) else None
        effect.last_answer = answer.cause
        if answer.cause == TOO_SLOW and self._slow_starts <= _SLOW_STARTS_EXCUSED:
            work.resume_at(self.now + self.first_retry)  # the worker was paused, and the provider has not been asked
            return
        if pause is not None:
            effect.not_before = self.now + pause
        # A provider that asks for the same short pause for hours is asked less and less often.
        least = min((self.now - self._trying_since) / 10, _LONGEST_EXTRA_PAUSE)
        work.resume_at(self._next_look if pause is None else self.now + max(pause, least))
        work.run.throttled = pause is not None
        if self.now + (pause or timedelta(0)) < work.budget_end(effect.created_at, self.contract.report_after):
            return
        if effect.watermark is Watermark.SENDING and not self.fenced:
            self._in_doubt(f"The provider keeps failing: {answer.cause}")
        else:
            known = f"The provider will not have taken the request within {self.contract.report_after}: {answer.cause}"
            attention.unreachable(work, self.now, known, effect=self.name)

    def follow_a_refused_repeat(self, cause: str) -> None:
        """The refusal may be because an earlier request was acted on, and no further repeat would show that."""
        self.effect.last_answer = cause
        if (settle := self.contract.conclusive_after) is not None:
            self.work.resume_at(self._conclusive_at(settle))
            return
        self.work.resume_at(max(self._next_look, self._lands_by))
        self._in_doubt(f"Its repeat was refused, which says nothing of the first: {cause}")

    @property
    def _slow_starts(self) -> int:
        return sum((entry.key, entry.note) == (self.effect.key, TOO_SLOW) for entry in self.work.timeline)

    @property
    def _timeout(self) -> timedelta:
        return self.contract.timeout

    @property
    def _lease(self) -> datetime:
        assert self.effect.lease, "every send that is in doubt has one"
        return self.effect.lease

    @property
    def _trying_since(self) -> datetime:
        return self.work.budget_end(self.effect.created_at, timedelta(0))

    @property
    def _lands_by(self) -> datetime:
        return self._lease + (timedelta(0) if self.fenced else self.contract.landing_time)

    @property
    def _last_repeat(self) -> datetime | None:
        """The last moment at which a repeat can leave, and be sure that the key is remembered when it arrives."""
        first, contract = self.effect.first_sent_at, self.contract
        return first + contract.key_window - contract.request_life - self._timeout if first else None

    @property
    def _next_look(self) -> datetime:
        """Further apart as time goes on, but never so far that the chance to repeat goes by unused."""
        moment = next_backoff(self._trying_since, self.now, self.first_retry)
        if (last := self._last_repeat) and self.now < last:
            return min(moment, self.now + max((last - self.now) / 2, self.first_retry))
        return moment

    def _conclusive_at(self, settle: timedelta) -> datetime:
        """The lookup itself can be a timeout old, and must have begun after the last request could land."""
        return self._lease + settle + self._timeout

    def _key_holds(self, finding: Absent | Untraceable) -> bool:
        """By both clocks."""
        theirs = finding.as_of if isinstance(finding, Absent) else None
        return (last := self._last_repeat) is not None and max(self.now, theirs or self.now) < last

    def _in_doubt(self, detail: str) -> None:
        self.effect.lands_by = self._lands_by
        known = f"The request may have reached the provider, and no receipt came back. {detail}"
        self._ask("outcome_unknown", known, self.contract.check)

    def _ask_about_lookalikes(self, ids: list[str]) -> None:
        self.effect.lookalikes = ids[:20]
        known = f"The provider already holds {', '.join(ids[:20])}, which looks like this and was not made from it."
        check = "If it is the same, say that it happened, with that id. If not, say that it did not, and this is sent."
        self._ask("possible_duplicate", known, check)
        self.work.resume_at(self._next_look if self.effect.watermark is Watermark.SENDING else None)

    def _ask(self, reason: str, known: str, check: str) -> None:
        attention.open(
            self.work,
            self.now,
            Doubt.RECONCILIATION,
            reason,
            known=known,
            check=check,
            resolutions=_DID_IT_HAPPEN,
            effect=self.name,
        )
