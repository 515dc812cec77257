"""Watches every commit, so that people can react to it and the judge can look back."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from onceward.domain.journal import name_in
from onceward.domain.outcomes import TimedOut
from onceward.domain.records import Attention, Outcome, Watermark
from onceward.domain.resolutions import ABANDONED
from onceward.ledger import keys, table
from onceward.ledger.encoding import decode
from onceward.ledger.records import AnyWork
from onceward.ledger.transactions import Row
from onceward.testing.pretence import purpose_of
from onceward.testing.simulation.faulty_wire import FaultyWire
from onceward.testing.simulation.trace import Trace
from onceward.testing.storage import Storage

_UNTOLD = ("stage", "evidence")


@dataclass(frozen=True)
class Stop:
    """A call for a person, and how things stood."""

    work: AnyWork
    item: Attention
    at: float
    has_been_hard: bool
    provider_was_failing: bool
    last_answer: float


class Observer:
    def __init__(self, storage: Storage, wire: FaultyWire, trace: Trace) -> None:
        self._storage, self._wire, self._trace = storage, wire, trace
        self.works: dict[str, AnyWork] = {}
        self.stops: list[Stop] = []
        self.opened: dict[str, float] = {}
        """By key, when each effect entered the journal, by the true clock."""
        self.sent: set[str] = set()
        self.taken_over: set[str] = set()
        self.has_lapsed = False
        """Some work has run out of time, or been abandoned."""
        self.listeners: list[Callable[[AnyWork, AnyWork | None], object]] = []
        """Each is given the work as it is, and as it was, when anything that people see has changed."""

    def see(self, row: Row) -> None:
        if not row["RowKey"].startswith(keys.record("")):
            return
        work_id = keys.work_id_in(row["RowKey"])
        before = self.works.pop(work_id, None)
        if stored := self._storage.rows.get((row["PartitionKey"], row["RowKey"])):
            self.works[work_id] = work = decode(AnyWork, work_id, table.text_of(stored))
            self._note(work, before)
            if before is None or _outline(work) != _outline(before):
                for listener in self.listeners:
                    listener(work, before)

    def _note(self, work: AnyWork, before: AnyWork | None) -> None:
        now, wire = time.monotonic(), self._wire
        for name, effect in work.effects.items():
            self.opened.setdefault(effect.key, now)
            if effect.watermark in (Watermark.SENT, Watermark.ABANDONED):
                (self.sent if effect.watermark is Watermark.SENT else self.taken_over).add(purpose_of(work, name))
        for entry in [entry for entry in work.timeline if entry.seq > (before.seq if before else 0)]:
            self.has_lapsed |= (
                entry.decision == Outcome.EXPIRED or TimedOut.code == entry.event or entry.phase == ABANDONED
            )
            wire.has_had_a_ruling |= entry.event == "resolved"
            if entry.event not in _UNTOLD:
                effect_name = name_in(entry.key or "", work.id)
                facts = entry.phase * (entry.event == "phase"), effect_name, entry.decision, entry.reason
                self._trace.add("ledger", " ".join(filter(None, [f"{work.kind}:", entry.event, *facts])))
        if (item := work.attention) and not (before and before.attention and before.attention.id == item.id):
            self.stops.append(Stop(work, item, now, wire.has_been_hard, wire.provider_is_failing, wire.last_answer))


def _outline(work: AnyWork) -> object:
    votes = len(work.open_approval.votes) if work.open_approval else None
    return work.epoch, work.over, work.attention and work.attention.id, votes, len(work.approvals), len(work.outbox)
