"""A piece of work: everything that must change together, in one record.

A transition is a function of a private copy and the time. The ledger stores the copy by compare-and-swap and, if it
lost, calls the function again on a fresh one.
"""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, Literal

from pydantic import Field

from onceward.domain.base import Json, Model, digest, optional
from onceward.domain.checkpoint import Checkpoint, kind_of
from onceward.domain.outcomes import Result, code_of
from onceward.domain.people import Person
from onceward.domain.records import (
    Approval,
    Attention,
    Decision,
    Effect,
    Entry,
    Notification,
    Outcome,
    Progress,
    Ruling,
    RunState,
    Watermark,
    step_of,
)

KIND_PATTERN = r"[a-z][a-z0-9_]{0,26}"
ID_PATTERN = rf"{KIND_PATTERN}-[0-9a-f]{{32}}"


class State(StrEnum):
    """In the order in which lists show them."""

    ATTENTION = "attention"
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"


class Work[T](Model):
    format: Literal[1] = 1
    id: str
    scenario: str
    title: str
    requester: Person
    submitters: list[str] = optional([])
    """The ids of all others who have sent in any version of it."""
    input_id: str
    phase: str
    data: T
    created_at: datetime
    finished_at: datetime | None = None
    succeeded: bool = False
    purged: bool = False
    """Past its retention period: its documents are gone, and it is in no list."""
    version: int = 0
    entered_at: datetime
    """When the phase began."""
    epoch: int = 0
    """Counts changes of phase, so that a phase that comes round again is not taken for the same one."""
    round: int = optional(0)
    """Counts fresh starts, such as a correction or a billing cycle. Each has its own approvals and effects."""
    run: RunState = Field(default_factory=RunState)
    progress: Progress | None = optional(None)
    """None for a state machine, and until the work's first step."""
    approvals: list[Approval] = []
    attention: Attention | None = None
    rulings: list[Ruling] = optional([])
    """The latest ones."""
    effects: dict[str, Effect] = {}
    loose_drafts: int = optional(0)
    """At most this many drafts exist at a provider, or may yet arrive, that have not become the effect."""
    outbox: list[Notification] = []
    timeline: list[Entry] = []
    groups: list[str] = []
    """The places that this work has among other work's children."""
    filed: datetime | None = None
    """The time on its reminder row."""
    writes: list[str] = []
    """Tokens of the latest writes, by which a writer that lost its reply knows its own."""
    attachments: dict[str, Json] = Field(default_factory=dict, exclude=True)
    """History that leaves the record, stored beside it by the same commit."""
    facts: Json = Field(default_factory=dict, exclude=True)
    """For the timeline's next change of phase, in the same commit."""

    @property
    def kind(self) -> str:
        return kind_of(self.id)

    @property
    def open_approval(self) -> Approval | None:
        return next((approval for approval in self.approvals if not approval.decision), None)

    @property
    def state(self) -> State:
        if self.attention:
            return State.ATTENTION
        if self.finished_at:
            return State.DONE
        return State.WAITING if self.open_approval else State.RUNNING

    @property
    def over(self) -> bool:
        """Nothing is left for a run to do. Finished work may still have drafts to remove."""
        return self.finished_at is not None and not self.loose_drafts

    @property
    def seq(self) -> int:
        return self.timeline[-1].seq if self.timeline else 0

    def has(self, effect: str, *watermarks: Watermark) -> bool:
        return effect in self.effects and self.effects[effect].watermark in watermarks

    def is_from(self, person: Person) -> bool:
        return person.id in (self.requester.id, *self.submitters)

    def add_submitter(self, person: Person) -> None:
        if not self.is_from(person):
            self.submitters.append(person.id)

    def budget_end(self, start: datetime, budget: timedelta) -> datetime:
        """Time spent waiting for a person counts against no budget, so each starts again with their ruling."""
        return max([start, *(ruling.at for ruling in self.rulings[-1:])]) + budget

    def note(self, event: str, now: datetime, **facts: Any) -> None:
        entry = Entry(seq=self.seq + 1, at=now, event=event, phase=self.phase, input_id=self.input_id, **facts)
        self.timeline.append(entry)

    def advance(self, phase: str, now: datetime, **facts: Any) -> None:
        self.phase, self.entered_at, self.epoch = phase, now, self.epoch + 1
        self.resume_at(now)
        self.note("phase", now, **self.facts | facts)
        self.facts = {}

    def conclude(self, result: Result = None, *, step: str | None = None, **facts: Any) -> None:
        """Ends the step in hand, or of several the one named. The same commit takes the work to its next."""
        assert self.progress, "only a workflow with an orchestrator has steps to conclude"
        (key,) = (key for key in self.progress.current if step in (None, key, step_of(key)))
        del self.progress.current[key]
        self.progress.outcomes[key], self.facts = code_of(result), self.facts | facts

    def finish(self, phase: str, now: datetime, *, succeeded: bool, **facts: Any) -> None:
        self.void_open_approval(now)
        self.advance(phase, now, **facts)
        self.finished_at, self.succeeded, self.attention = now, succeeded, None
        self.resume_at(None if self.over else now)

    def next_round(self, now: datetime) -> None:
        """Empties the journal. No approval so far authorises anything from here on."""
        self.void_open_approval(now)
        self.round, self.effects = self.round + 1, {}

    def resubmit(self, request: Submission, now: datetime) -> None:
        """Starts a round for a new version of the work."""
        earlier, self.requester, self.input_id = self.requester, request.by, request.input_id
        self.add_submitter(earlier)
        self.start_over(now)

    def start_over(self, now: datetime) -> None:
        """A new round, in which the orchestrator begins at the top."""
        self.attention, self.progress = None, Progress()
        self.next_round(now)

    def void_open_approval(self, now: datetime) -> None:
        if approval := self.open_approval:
            approval.decision = Decision(outcome=Outcome.VOIDED, at=now)
            self.note("decided", now, decision=Outcome.VOIDED)

    def reopen(self, phase: str, now: datetime, **facts: Any) -> None:
        """Takes the work up afresh, under a new run since the last one may have ended."""
        self.finished_at, self.succeeded, self.purged = None, False, False
        self.run.number += 1
        self.advance(phase, now, **facts)

    def resume_at(self, until: datetime | None) -> None:
        self.run.expected, self.run.excused, self.run.restarts, self.run.throttled = until, None, 0, False

    def wake(self, now: datetime) -> None:
        """Marks that the run has something to read, so that the sweeper repeats the hint if it is lost."""
        self.run.hints += 1
        self.run.hinted, self.run.expected, self.run.excused = True, now, None

    def notify(self, event: str, subject: str, now: datetime, **data: Any) -> None:
        data = {"workId": self.id, "scenario": self.scenario, **data}
        self.outbox.append(
            Notification(id=f"msg_{digest(event, subject)[:32]}", type=event, at=now, data=data, due=now)
        )

    def checkpoint(self, now: datetime) -> Checkpoint:
        expected = self.run.expected
        return Checkpoint(
            work_id=self.id,
            run=self.run.number,
            version=self.version,
            phase=str(self.phase),
            over=self.over,
            wake_at=None if expected is None else expected.timestamp() if expected > now else 0,
            throttled=self.run.throttled,
            is_a_member=bool(self.groups),
            is_recovering=any(effect.watermark is Watermark.SENDING for effect in self.effects.values()),
            ended=self.finished_at is not None,
            outcomes=self.progress.outcomes if self.progress else None,
            marks=self.run.marks,
        )

    def overdue_at(self, patience: timedelta) -> datetime | None:
        """When the sweeper should look for the run. Each replacement that didn't help doubles its patience."""
        if self.over or self.run.expected is None:
            return None
        return (self.run.excused or self.run.expected) + patience * (1 << self.run.restarts)


class Submission(Model):
    """One input, and who sent it."""

    input_id: str
    by: Person
    at: datetime
    first_seen: datetime | None = None
    """Earlier than `at` for a repeat, or for a child."""

    def predates(self, moment: datetime) -> bool:
        return (self.first_seen or self.at) <= moment


def next_backoff(since: datetime, now: datetime, least: timedelta, most: timedelta = timedelta(hours=1)) -> datetime:
    """When to look again at something that has been open since `since`."""
    return now + min(max((now - since) / 2, least), most)
