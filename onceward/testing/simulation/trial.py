"""One schedule, played to its end."""

import random
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx

from onceward.ledger.log import logger
from onceward.local.client import Client, Refusal
from onceward.testing.pretence import Pretence
from onceward.testing.quiet import quietly
from onceward.testing.simulation import judge
from onceward.testing.simulation.crowd import Crowd
from onceward.testing.simulation.faulty_wire import FaultyWire
from onceward.testing.simulation.observer import Observer
from onceward.testing.simulation.operator import Operator, Truth
from onceward.testing.simulation.people import Agenda, CutShort, NeverSettles, SimulatedActor, StartOver, is_transient
from onceward.testing.simulation.schedule import Fault, Kind, Schedule
from onceward.testing.simulation.subjects import TAG, Subject
from onceward.testing.simulation.trace import Trace
from onceward.testing.stack import VirtualStack
from onceward.testing.storage import Storage

_SETBACKS = 0.08
_LIBRARY = Path(__file__).parents[2]


@dataclass(frozen=True)
class Result:
    findings: dict[str, list[str]]
    trace: Trace
    calls: int
    sends: list[int]
    faults: int
    """How many struck."""
    seconds: float
    """Of virtual time."""
    has_decided: bool


def play(subject: Subject, schedule: Schedule, *, needs_a_decision: bool = False) -> Result:
    trace = Trace()
    wire = FaultyWire(schedule.faults, subject.story.never_down, trace)
    stack = VirtualStack(subject.workflows, subject.kits, subject.settings, seed=schedule.seed, wire=wire)
    stack.skews, stack.only_the_sweeper = [0, schedule.skew], True
    with _errors_into(trace), stack, ExitStack() as patches:
        trial = Trial(subject, stack, wire, trace)
        trial.actor.decided_at = float("inf") if needs_a_decision else 0
        if subject.is_pretended:
            steps = (step for workflow in subject.workflows for step in workflow.steps.values())
            patches.enter_context(Pretence(stack.world, wire, _SETBACKS).of(steps))
        if schedule.skew:
            trace.add("FAULT", f"one worker's clock is off by {schedule.skew:+} s")
        trial.play()
        for entry in trial.truth.entries:
            if name := subject.story.effect(entry):
                trace.lines.append((trial.truth.when(entry), "PROVIDER", name))
        return Result(
            judge.findings(trial), trace, wire.calls, wire.sends, wire.struck, trial.seconds, trial.actor.decided_at > 0
        )


class Trial:
    def __init__(self, subject: Subject, stack: VirtualStack, wire: FaultyWire, trace: Trace) -> None:
        self.story, self.stack, self.wire, self._trace = subject.story, stack, wire, trace
        self.observer = Observer(stack.host.storage, wire, trace)
        stack.host.watchers.append(self.observer.see)
        stack.world.turn(self.story.knobs)
        self._agenda = agenda = Agenda(stack, self.observer, wire)
        requester, approver, second, self._on_duty = (
            stack.client(name, *stack.registry.roles) for name in ("requester", "approver", "second", "operator")
        )
        self.actor = SimulatedActor(
            TAG, requester, approver, second, stack.sandbox, agenda=agenda, observer=self.observer
        )
        self.truth = Truth(stack, self.story, self.observer)
        self.operator = Operator(self._on_duty, agenda, self.observer, wire, self.truth)
        self.crowd = Crowd(stack, agenda, self.observer) if subject.is_pretended else None
        self.refusal: str | None = None
        self.never_settled = self._was_corrected = False
        beside = {
            Kind.HUB_LOST: self._lose_the_hub,
            Kind.RESTORED: self._back_up,
            Kind.CANCELLED: lambda _: agenda.add(0, self._cancel),
            Kind.CORRECTED: lambda _: agenda.add(0, self._correct),
        }
        wire.connect(stack.loop, stack.host.workers.kill, beside)

    def play(self) -> None:
        try:
            while not self._play_through():
                self.actor.is_repeating = True
        except NeverSettles:
            self.never_settled = True
        self.seconds = self.stack.loop.elapsed

    def _play_through(self) -> bool:
        with suppress(StartOver):
            try:
                with suppress(CutShort):
                    self.story.play(self.actor)
            except Refusal as refusal:
                if self.actor.is_cut_short or (self._was_corrected and self.actor.is_repeating):
                    self.actor.was_cancelled = True
                else:
                    self.refusal = str(refusal)
            return self._agenda.until(self._has_settled)
        return False

    def _has_settled(self) -> bool:
        all_over = all(work.over and not work.outbox for work in self.observer.works.values())
        return all_over and self._agenda.is_empty and not self.wire.holds_a_request

    def _lose_the_hub(self, _: Fault) -> None:
        self._trace.add("FAULT", "the task hub is lost")
        self.stack.host.hub.lose()

    def _back_up(self, fault: Fault) -> None:
        if self.story.survives_restore:
            self._trace.add("FAULT", "the ledger is copied")
            self._agenda.add(fault.seconds, partial(self._restore, self.stack.host.storage.copy()))

    def _restore(self, backup: Storage) -> None:
        self.stack.kill_worker()
        if self.crowd:  # a lookup can't show what is still on its way, and the copy doesn't know of it
            self.wire.drop_what_is_under_way()
        self._trace.add("FAULT", "the copy of the ledger is put back")
        self.stack.host.storage.restore(backup)
        raise StartOver

    def _cancel(self) -> None:
        if still_open := [work.id for work in self.observer.works.values() if not work.finished_at]:
            verb, person = random.choice([("cancel", self._on_duty), ("withdraw", self.actor.requester)])
            self._trace.add("person", f"asks to {verb}")
            self._ask_to_stop(person, f"work/{random.choice(still_open)}/{verb}", self.actor.was_cancelled)

    def _ask_to_stop(self, person: Client, path: str, may_have_been_taken: bool) -> None:
        self.actor.was_cancelled = True
        try:
            person.call("POST", path)
        except (httpx.TransportError, Refusal) as error:
            if is_transient(error):
                self._agenda.add(60, partial(self._ask_to_stop, person, path, True))
            else:
                self.actor.was_cancelled = may_have_been_taken

    def _correct(self) -> None:
        if self.story.correct and self.observer.works and not self._was_corrected:
            self._trace.add("person", "sends a correction")
            self._was_corrected = True
            with suppress(CutShort):
                self.story.correct(self.actor)


@contextmanager
def _errors_into(trace: Trace) -> Iterator[None]:
    """Failures are expected here, so they go to the timeline and not to the log."""

    def note(_: str, *facts: object) -> None:
        match facts:
            case (action, _, error, str(frames)):
                places = re.findall(r'File "(.*)", line (\d+), in (.*)', frames)
                path, line, function = places[-1] if places else ("", "", "")
                is_the_authors = path and not Path(path).is_relative_to(_LIBRARY) and "site-packages" not in path
                place = f", at {Path(path).name}:{line} in {function}" if is_the_authors else ""
                trace.add("error", f"{error} in {action}{place}")
            case _:
                pass

    with quietly(), patch.object(logger, "error", note), patch.object(logger, "info", lambda *_, **__: None):
        yield
