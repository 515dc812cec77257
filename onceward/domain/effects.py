"""The port through which every effect leaves: what a provider can answer, and what it offers for recovery."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol, runtime_checkable

from onceward.domain.base import Json
from onceward.domain.outcomes import StepFailure

# What the journal adds to a frozen request.
NOT_AFTER = "notAfter"
DRAFT = "draftId"
REFERENCE = "claimedReference"

REPORT_AFTER = timedelta(hours=1)
LONGEST_PAUSE = timedelta(days=1)
TOO_SLOW = "The sender was too slow to start."


@dataclass(frozen=True)
class Sent:
    receipt: Json


@dataclass(unsafe_hash=True)
class Refused(StepFailure):
    """The provider did nothing, and won't. An effect raises it, and so does its orchestrator's `run.do`."""

    code = "refused"

    cause: str = "The provider refused."
    covers_earlier: bool = True
    """False where it may be about this request alone, so that an earlier one may still have been acted on."""


@dataclass(unsafe_hash=True)
class Unanswered(Exception):
    """A call that decided nothing. An adapter may return one of its two kinds, or raise it."""

    cause: str

    def __str__(self) -> str:
        return self.cause


@dataclass(unsafe_hash=True)
class NotTaken(Unanswered):
    """This one request provably did nothing (429, 401, no connection). It says nothing of earlier ones."""

    retry_after: timedelta | None = None

    @property
    def pause(self) -> timedelta | None:
        """`retry_after`, unless it is longer than any rate limit lasts, and so must be a mistake."""
        return None if self.retry_after is None or self.retry_after > LONGEST_PAUSE else self.retry_after


class Unknown(Unanswered):
    """A timeout, a 5xx, or a reply that can't be read."""


@dataclass(frozen=True)
class Absent:
    """A lookup found nothing. `as_of` is the provider's own clock, which is the one that expires its keys."""

    as_of: datetime | None = None
    drafts: tuple[str, ...] = ()
    """Ids of drafts that earlier requests under this key have made."""
    outdated: tuple[str, ...] = ()
    """Ids of this work's drafts under other keys."""
    lookalikes: tuple[str, ...] = ()
    """Ids of what may be the same effect, although this work didn't make it."""


@dataclass(frozen=True)
class Untraceable:
    """The provider has no way to show whether it acted."""

    receipt: Json | None = None
    """What to store if a person says that it did. Default: the id that they give."""


type Answer = Sent | Refused | NotTaken | Unknown
type Finding = Sent | Absent | Untraceable | NotTaken | Unknown


@dataclass(frozen=True)
class Contract:
    timeout: timedelta
    check: str
    """What a person should look for at the provider."""
    fenced: bool = False
    """A repeat can never do harm."""
    harmless: bool = False
    """It doesn't matter whether or when a request arrives, so the work may move on without knowing."""
    key_window: timedelta = timedelta(0)
    """How long the provider remembers an idempotency key."""
    request_life: timedelta = timedelta(hours=2)
    """How long after leaving a request may still be acted on. It is repeated only if its key outlasts that."""
    conclusive_after: timedelta | None = None
    """How long after the last sender's lease an empty lookup proves that nothing happened; None if it never does."""
    expiring: bool = False
    """The provider can be told when to start refusing a request, and `send` finds that time under `NOT_AFTER`."""
    looks_first: bool = False
    """The provider is asked before the first send too, in case a person or a lost ledger has done it already."""
    report_after: timedelta = REPORT_AFTER
    """How long the provider may keep failing before a person is told."""

    @property
    def landing_time(self) -> timedelta:
        """How long after its lease a request with no answer is given to land, before a person's word repeats it."""
        return 10 * self.timeout


class Target(Protocol):
    """One operation of one provider."""

    @property
    def contract(self) -> Contract: ...

    async def send(self, key: str, request: Json) -> Answer: ...

    async def look_up(self, key: str, request: Json) -> Finding:
        """While a person's word is being checked, the id that they gave is under `REFERENCE`."""
        ...


@dataclass(frozen=True)
class Leftovers:
    """The ids of everything that a provider holds for one piece of work."""

    drafts: list[str]
    final: list[str]


@runtime_checkable
class TwoStepTarget(Target, Protocol):
    """An operation in two steps: a harmless draft, then a `send` that finds the draft's id under `DRAFT`.

    Either can be repeated, and arrive however late. Only the draft whose id was stored is ever sent.
    """

    @property
    def draft_life(self) -> timedelta:
        """How long after the work ends a request for a draft may still arrive."""
        ...

    async def draft(self, key: str, request: Json) -> Answer:
        """The receipt's `id` is the draft's."""
        ...

    async def leftovers(self, key: str, request: Json) -> Leftovers: ...

    async def discard(self, draft_id: str) -> bool:
        """Whether it is gone. The provider must refuse this for what is no longer a draft."""
        ...
