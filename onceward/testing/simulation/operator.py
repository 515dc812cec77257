"""An operator who answers truthfully, from the provider's own log, but late."""

import json
import random
import time
from collections import Counter
from contextlib import suppress
from functools import partial

import httpx

from onceward.domain.base import Json
from onceward.domain.records import Attention, Doubt, Resolution, step_of
from onceward.ledger.records import AnyWork
from onceward.local.client import Client, Refusal
from onceward.local.drill.story import Story
from onceward.local.sandbox.relay import EFFECT_KEY
from onceward.runtime.effect import Effect
from onceward.testing.simulation.faulty_wire import FaultyWire
from onceward.testing.simulation.observer import Observer
from onceward.testing.simulation.people import Agenda
from onceward.testing.simulation.schedule import DAY, HOUR, MINUTE
from onceward.testing.simulation.subjects import TAG
from onceward.testing.stack import VirtualStack

DELAYS = (3, 20, MINUTE, 10 * MINUTE, 2 * HOUR, DAY)
MAX_ANSWERS = 8
"""After this many about one reason, the work is abandoned."""


class Truth:
    """What really became of an effect, and whether its provider could have said so."""

    def __init__(self, stack: VirtualStack, story: Story, observer: Observer) -> None:
        self._stack, self._story, self._observer = stack, story, observer
        self._offset = time.time() - time.monotonic()

    @property
    def entries(self) -> list[Json]:
        """The providers' log, without what they held from the start."""
        return [entry for entry in self._stack.world.log if "purpose" in entry or TAG in str(entry)]

    def landed(self, work: AnyWork, name: str) -> Json | None:
        """The entry under its key, or else the first under none since it entered the journal."""
        key = work.effects[name].key
        for entry in filter(self._story.effect, self.entries):
            text = json.dumps(entry)
            if f'"{key}"' in text or (not EFFECT_KEY.search(text) and self.when(entry) >= self._observer.opened[key]):
                return entry
        return None

    def when(self, entry: Json) -> float:
        return float(entry["at"]) - self._offset

    def declared(self, work: AnyWork, name: str) -> Effect[object] | None:
        step = self._stack.registry.workflows[work.kind].steps.get(step_of(name))
        return step if isinstance(step, Effect) else None

    def can_be_asked(self, work: AnyWork, name: str) -> bool:
        step = self.declared(work, name)
        return step.finder is not None if step else not self._story.may_stop


class Operator:
    def __init__(self, client: Client, agenda: Agenda, observer: Observer, wire: FaultyWire, truth: Truth) -> None:
        self._client, self._agenda, self._observer, self._wire, self._truth = client, agenda, observer, wire, truth
        self._answers = Counter[tuple[str, str]]()
        self._in_hand: set[str] = set()
        self.gave_up: list[str] = []
        observer.listeners.append(self._notice)

    def _notice(self, work: AnyWork, _: AnyWork | None) -> None:
        if work.attention and work.id not in self._in_hand:
            self._in_hand.add(work.id)
            self._agenda.add(random.choice(DELAYS), partial(self._attend, work.id))

    def _attend(self, work_id: str) -> None:
        work = self._observer.works.get(work_id)
        if not (work and (item := work.attention)):
            self._in_hand.discard(work_id)
            return
        self._answers[work_id, item.reason] += 1
        times = self._answers[work_id, item.reason]
        self._agenda.add(max(random.choice(DELAYS), MINUTE * 3**times), partial(self._attend, work_id))
        if times > MAX_ANSWERS:
            self.gave_up.append(item.reason)
            self._say(item, Resolution.ABANDON)
        elif item.kind is Doubt.RECONCILIATION and item.effect:
            self._reconcile(work, item, item.effect)
        elif Resolution.RETRY in item.resolutions:
            self._say(item, Resolution.RETRY)

    def _reconcile(self, work: AnyWork, item: Attention, name: str) -> None:
        """Where the app can still ask, a request that was on its way lands between the look and the word."""
        entry = self._truth.landed(work, name)
        self._wire.deliver_what_is_held()
        time.sleep(0.001)
        if not self._truth.can_be_asked(work, name):
            entry = self._truth.landed(work, name)
        if entry:
            self._say(item, Resolution.HAPPENED, _reference(entry, self._truth.can_be_asked(work, name)))
        elif Resolution.DID_NOT_HAPPEN in item.resolutions:
            self._say(item, Resolution.DID_NOT_HAPPEN)

    def _say(self, item: Attention, resolution: Resolution, reference: str | None = None) -> None:
        """If it is refused or gets no answer, the next look will do."""
        with suppress(Refusal, httpx.TransportError):
            self._client.resolve(item.id, resolution, f"As of {time.time():.0f}.", reference)


def _reference(entry: Json, is_checked: bool) -> str:
    match entry.get("receipt"):
        case dict(receipt) if receipt:
            return str(next(iter(receipt.values()))) if is_checked else json.dumps(receipt)
        case receipt:
            return str(receipt or entry.get("id") or entry["event"])
