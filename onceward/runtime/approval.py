"""An approval as a step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import takewhile
from typing import Any

from onceward.domain import approvals
from onceward.domain.base import Json
from onceward.domain.outcomes import SKIPPED, Expired, Rejected, Result, SentBack, code_of
from onceward.domain.people import Verb
from onceward.domain.problems import BrokenRule
from onceward.domain.records import Outcome, step_of
from onceward.domain.work import Work
from onceward.runtime.parameters import Function, as_json
from onceward.runtime.step import Step

_RESULTS: dict[Outcome, Result] = {
    Outcome.APPROVED: None,
    Outcome.REJECTED: Rejected,
    Outcome.REVISED: SentBack,
    Outcome.EXPIRED: Expired,
    Outcome.VOIDED: Expired,
}


class _Passed(Enum):
    WAIVED = auto()


@dataclass(frozen=True, kw_only=True)
class Review:
    """Who must approve one piece of work, and what they are told."""

    reasons: Sequence[str] = ()
    """Why it needs a decision."""
    people: int = 1
    """How many distinct people must approve. One can reject. With 0 the work goes straight on."""
    role: str = Verb.APPROVE
    """One of the approval's `roles`."""
    feedback: bool = False
    """Whether an approver may send it back with feedback, which raises `SentBack`."""
    within: timedelta | None = None
    """In place of the approval's own time."""
    subject: Json | None = None
    """What approvers are shown. Default: the input, and the result of each step that the approval's function takes."""
    options: Mapping[str, str] = field(default_factory=dict)
    """By name, a label for each thing that an approver may choose besides."""


@dataclass(eq=False, kw_only=True)
class ApprovalStep(Step[None]):
    """People's decision on the work."""

    function: Function
    within: timedelta
    roles: tuple[str, ...]

    is_a_wait = decides = True

    def arrive(self, work: Work[Any], now: datetime, key: str) -> None:
        if self._review(work).people == 0:
            work.conclude(_Passed.WAIVED, step=key)

    def enter(self, work: Work[Any], now: datetime, key: str) -> None:
        review = self._review(work)
        shown = {step.name: step.result(work) for step in self.function.uses if step.has_result(work)}
        approval = approvals.request(
            work,
            now,
            step=self.name,
            subject=review.subject or as_json(type(work.data), work.data) | shown,
            reasons=list(review.reasons),
            period=review.within or self.within,
            people=review.people,
            role=review.role,
        )
        approval.revisable, approval.options = review.feedback, dict(review.options)

    def look(self, work: Work[Any], now: datetime, key: str) -> datetime | None:
        if decision := approvals.read(work, now):
            work.conclude(_RESULTS[decision.outcome], step=key)
            return None
        return work.approvals[-1].deadline

    def was_waived(self, work: Work[Any]) -> bool:
        outcomes = work.progress.outcomes if work.progress else {}
        return [code for key, code in outcomes.items() if step_of(key) == self.name][-1:] == [code_of(_Passed.WAIVED)]

    def outdated_by(self, work: Work[Any]) -> str | None:
        """A step whose result the approvers were shown, and that has given another since."""
        outcomes = work.progress.outcomes if work.progress else {}
        ended = [step_of(key) for key, code in outcomes.items() if code != SKIPPED and not code.startswith("!")]
        since = takewhile(lambda name: name != self.name, reversed(ended)) if self.name in ended else []
        return next((name for name in since if any(step.name == name for step in self.function.uses)), None)

    def _review(self, work: Work[Any]) -> Review:
        review = self.function.call_now(work)
        if not isinstance(review, Review) or review.people < 0:
            raise BrokenRule(f"{self.name} must return a Review, of 0 people or more.")
        if review.role not in self.roles:
            raise BrokenRule(f"{self.name} asks for the role {review.role}. Add that to its `roles`.")
        return review
