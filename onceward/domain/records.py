"""The parts of a work record. docs/ledger.md describes the stored format."""

from datetime import datetime
from enum import StrEnum

from onceward.domain.base import Json, Model, optional
from onceward.domain.people import Person


class RunState(Model):
    """The orchestration that drives the work, and the outbox entry that starts or wakes it."""

    number: int = 1
    expected: datetime | None = None
    """When the next step is due; None while only a person or a webhook can move the work."""
    excused: datetime | None = None
    """Until when the sweeper accepts that the step is late: the run is in a queue, or waits for a rate limit."""
    restarts: int = 0
    """Replacements since the work last moved."""
    hints: int = 0
    hinted: bool = False
    """Something was stored that no step has read yet."""
    pace: Json | None = None
    """Stored by 0.2.0. Limits now come from the settings."""
    throttled: bool = False
    failing_since: datetime | None = optional(None)
    """Since when a provider has left this work's reads unanswered."""
    idle_turns: int = optional(0)
    """Steps in a row that neither changed the work nor made it wait."""
    failure: str | None = optional(None)
    """Why reads have been failing."""
    marks: list[int] = optional([])
    """Numbers that a state machine's orchestrator is given."""


class Interruption(Model):
    """A cancel, a withdrawal or a deadline that has passed."""

    code: str
    by: Person | None = None
    reason: str | None = None
    struck: bool = False
    """It has ended a step. Those beside that one may still have to be settled."""
    raised: bool = False
    """The orchestrator has seen it."""


class Progress(Model):
    """How far the orchestrator has come. A step's key is its name, and from its second time on also `.2`, `.3`, …"""

    outcomes: dict[str, str] = {}
    """By key, in the order in which the steps ended."""
    current: dict[str, datetime | None] = {}
    """The steps in hand and, where there are several, when each is next due."""
    results: Json = optional({})
    """What steps have left for later ones. It never crosses the engine."""
    known: list[str] = []
    """The workflow's steps as they were deployed when the work last moved, by which a new one is recognised."""
    fruitful: list[str] = optional([])
    """The steps that have changed the world through children, and so not through this work's journal."""
    deadline: datetime | None = optional(None)
    interruption: Interruption | None = optional(None)
    compensating: bool = optional(False)
    """The steps in hand are taken while a failure is being handled, so nothing interrupts them."""

    @property
    def is_interrupted(self) -> bool:
        """Whether the steps in hand are to stop as soon as they safely can."""
        return self.interruption is not None and not (self.interruption.raised or self.compensating)


def step_of(key: str) -> str:
    return key.partition(".")[0]


class Entry(Model):
    """A line of the timeline. Only `by`, `note` and `reference` may hold users' text, and none is logged."""

    seq: int
    at: datetime
    event: str
    phase: str
    input_id: str
    key: str | None = None
    recovery: bool = False
    decision: str | None = None
    reason: str | None = None
    by: Person | None = None
    note: str | None = None
    reference: str | None = optional(None)


class Outcome(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    REVISED = "revised"
    """Sent back with feedback."""
    VOIDED = "voided"
    """The work was corrected, or ended, before anyone had decided."""


class Decision(Model):
    outcome: Outcome
    at: datetime
    by: Person | None = None
    reason: str | None = None
    options: list[str] = optional([])
    """Those of the approval's that this approver chose."""


class Approval(Model):
    id: str
    owner: str
    """The role that may decide."""
    subject: Json
    reasons: list[str]
    fingerprint: str
    deadline: datetime
    revisable: bool = False
    options: dict[str, str] = optional({})
    """By name, what else an approver may choose to have done."""
    step: str = optional("review")
    """A later approval of the same step takes this one's place. Those of other steps are further stages."""
    people: int = optional(1)
    """How many distinct people must approve. One can reject."""
    votes: list[Decision] = optional([])
    """Approvals that came before the last one needed."""
    decision: Decision | None = None
    round: int | None = optional(None)
    """It authorises nothing once the work is in a later round."""

    @property
    def decisions(self) -> list[Decision]:
        return [*self.votes, *filter(None, [self.decision])]

    def chose(self, option: str) -> bool:
        """Whether any of its approvers did."""
        return any(option in decision.options for decision in self.decisions)


class Watermark(StrEnum):
    NOT_SENT = "not_sent"
    SENDING = "sending"
    SENT = "sent"
    REFUSED = "refused"
    ABANDONED = "abandoned"
    """It was in doubt, and a person took it over."""


class Effect(Model):
    key: str
    request: Json
    fingerprint: str
    created_at: datetime
    watermark: Watermark = Watermark.NOT_SENT
    authority: str | None = optional(None)
    """What allows it: `approval`, perhaps with a colon and the steps that it needs; or the name of a rule."""
    binding: bool = optional(False)
    """It has been sent under a contract that is not harmless."""
    draft: str | None = optional(None)
    """The one draft that may be sent."""
    unanswered: list[str] = []
    """Sends that the provider may have acted on."""
    first_sent_at: datetime | None = None
    """Where the key's window starts."""
    lease: datetime | None = None
    """Until when a sender may still be at work."""
    given_up_at: datetime | None = optional(None)
    """When a send was last repeated or withdrawn with no sign of it. It may yet arrive."""
    not_before: datetime | None = None
    lands_by: datetime | None = optional(None)
    """By when a send that is in doubt has had time to land."""
    overruled: bool = False
    """An operator said that an unanswered send did nothing. The provider is still asked once more."""
    lookalikes: list[str] = optional([])
    """The provider's ids of what may be the same effect, as they were last shown to a person."""
    dismissed: list[str] = optional([])
    """Those of which a person has said that they are something else."""
    receipt: Json | None = None
    last_answer: str | None = None

    @property
    def in_doubt(self) -> bool:
        return self.binding and self.watermark is Watermark.SENDING

    @property
    def is_under_way(self) -> bool:
        """Like `in_doubt`, and also for a send of 0.2.0's, which didn't store whether it was harmless."""
        return self.watermark is Watermark.SENDING and (self.binding or self.authority is None)

    @property
    def settled(self) -> bool:
        return self.watermark not in (Watermark.NOT_SENT, Watermark.SENDING)


class Doubt(StrEnum):
    RECONCILIATION = "NeedsReconciliation"
    INTERVENTION = "NeedsIntervention"


class Resolution(StrEnum):
    HAPPENED = "happened"
    DID_NOT_HAPPEN = "did_not_happen"
    RETRY = "retry"
    ABANDON = "abandon"


class Attention(Model):
    id: str
    kind: Doubt
    reason: str
    """A code with a section in docs/runbook.md."""
    known: str
    check: str
    resolutions: list[Resolution]
    effect: str | None = None
    since: datetime


class Ruling(Model):
    """A resolution that took effect."""

    reason: str
    """That of its attention item."""
    resolution: Resolution
    at: datetime
    fingerprint: str
    """Of all that the person said, by which a repeat is told from a second opinion."""


class Notification(Model):
    """A notification in the outbox."""

    id: str
    type: str
    at: datetime
    data: Json
    due: datetime
