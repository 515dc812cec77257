"""A story is one path through a workflow: what its people do, and what the providers should end up with."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from onceward.domain.base import Json
from onceward.local.client import Client, Refusal
from onceward.local.remote import Sandbox

TIMEOUT = 5
"""How many seconds the app should wait for a provider in a drill."""
PATIENCE = 150
POLL = 0.4


class Stopped(Exception):
    """The work is in the attention queue."""


@dataclass
class Actor:
    """Plays one case's requester and approver, who repeat a request that got no answer, as real ones would."""

    tag: str
    """In every name that the case makes, and in no other case's. It is a valid name for an Azure resource."""
    requester: Client
    approver: Client
    second_approver: Client
    sandbox: Sandbox
    faultless: bool = False
    """Nothing has been broken on purpose, so an error from the app that lasts a few seconds is final."""
    has_started: bool = False
    decided_at: float = 0
    corrected_at: float | None = None
    """For a story's `correct` to set, once the app has accepted the correction."""
    seen: Json = field(default_factory=dict)
    """What the approver was shown."""

    def until[T](self, attempt: Callable[[], T | None]) -> T:
        began = time.monotonic()
        while (waited := time.monotonic() - began) < PATIENCE:
            try:
                with suppress(httpx.TransportError):
                    if result := attempt():
                        return result
            except Refusal as refusal:
                if refusal.status < 500 or (self.faultless and waited > TIMEOUT):
                    raise
            time.sleep(POLL)
        raise TimeoutError

    def start(self, starter: str, body: object) -> str:
        work_id = str(self.until(lambda: self.requester.start(starter, body, self.tag))["workId"])
        self.has_started = True
        return work_id

    def wait(self, work_id: str, *wanted: str) -> Json:
        def reached() -> Json | None:
            status = self.requester.status(work_id)
            if status["attention"]:
                raise Stopped(status["attention"]["reason"])
            return status if {status["state"], status["phase"]} & {"done", *wanted} else None

        return self.until(reached)

    def decide(self, work_id: str, decision: str = "approve", *, by: Client | None = None) -> None:
        """Raises an event first, which must not be taken for the decision."""
        approval = self.wait(work_id, "waiting")["approval"]
        self.until(lambda: self.approver.hint(work_id, "approved"))
        time.sleep(POLL)
        self.seen, self.decided_at = approval["subject"], time.time()
        self.until(lambda: (by or self.approver).decide(approval, decision, "The drill says so."))


@dataclass(frozen=True)
class Scene:
    """How the demo tells a story: in these words, and with this one of the drill's faults."""

    told: str
    fault: str | None = None
    write: str = ""
    """The write that the fault strikes, as the drill names it."""
    earlier: int = 0
    """How many writes of that name go through first."""


@dataclass(frozen=True)
class Story:
    name: str
    scenario: str
    play: Callable[[Actor], object]
    expected: Callable[[Actor], Iterable[str]]
    effect: Callable[[Json], str | None]
    """Names the effect in an entry of the sandbox's log that mentions the tag, if it is one."""
    leftovers: Callable[[Actor, dict[str, Json]], Iterable[str]] = lambda _actor, _inventory: ()
    """What is wrong at the end, in the kits' inventories."""
    may_stop: bool = False
    """Its provider can't be asked, so stopping for a person after a fault is right."""
    knobs: dict[str, Any] = field(default_factory=dict)
    weight: int = 10
    """Its share of the chaos run."""
    lookup_only: bool = False
    """Its provider shows what has happened, and can't refuse what is still on its way: a stop is right until then."""
    key_prefix: str = ""
    """What comes before the tag in its business key."""
    business_key: Callable[[str], str] | None = None
    """From the tag, where the key is not simply that. The sandbox then marks the case's entries in its log."""
    alone: bool = False
    """It touches other stories' data, so its clean run comes before theirs."""
    reserved_tag: bool = False
    """Its tag must be in the app's settings, so it gets one of those given to `Kit.drill_settings`."""
    scene: Scene | None = None
    forbidden: Callable[[Actor, Json], str | None] = lambda _actor, _entry: None
    """Says what is wrong with an entry of the log, if its effect was not authorised as it happened."""
    unreviewed: Callable[[Actor], Iterable[str]] = lambda _actor: ()
    """Those of the expected effects that rightly come before the story's decision."""
    correct: Callable[[Actor], object] | None = None
    """A change that a person makes at any moment of a simulation. It must leave `expected` true."""
    undoing: Sequence[str] = ()
    """Effects that may also happen, once, if a simulation cancels the work."""
    survives_restore: bool = False
    """Its providers are asked before each effect, so an older copy of the ledger may be put back."""
    never_down: Sequence[str] = ()
    """First segments of the sandbox's paths whose long outage would rightly change the story's end."""


def left_with_its_tag(actor: Actor, inventory: dict[str, Json]) -> Iterable[str]:
    """For a story's `leftovers`, where nothing of its own should remain."""
    return (f"leftover {key}" for key in inventory if actor.tag in key)
