"""Takes work from the step that has just ended to the next, inside the same commit."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from onceward.domain import attention, journal
from onceward.domain.effects import Refused
from onceward.domain.outcomes import Interrupted, TimedOut, code_of
from onceward.domain.problems import BrokenRule
from onceward.domain.records import Doubt, Interruption, Progress, Watermark
from onceward.domain.work import Work
from onceward.runtime import deploys
from onceward.runtime.deploys import MAX_STEPS
from onceward.runtime.process import FAILURES, Call, Position, Process, Unsuccessful, replay

PARTLY_DONE = "partly_done"


@dataclass(frozen=True)
class Planner:
    process: Process
    steps: list[str]
    deadline: timedelta | None

    def advance(self, work: Work[Any], now: datetime) -> None:
        """It changes nothing if the work is where its outcomes lead, so it can follow any transition."""
        progress = work.progress
        assert progress is not None
        if work.finished_at or not deploys.align(work, now, self.process, self.steps):
            return None
        if work.attention and work.attention.reason == PARTLY_DONE:
            work.resume_at(None)
            return None
        self._watch_the_deadline(work, progress, now)
        while len(progress.outcomes) < MAX_STEPS:
            if progress.interruption and progress.interruption.struck and not progress.current:
                progress.interruption.raised = True
            position, ended = replay(self.process, progress.outcomes), len(progress.outcomes)
            if not position.calls:
                return _end(work, progress, now, position)
            _visit(work, progress, now, position.calls)
            if len(progress.outcomes) == ended:
                return _schedule(work, progress, now)
        raise BrokenRule(f"One piece of work takes at most {MAX_STEPS} steps.")

    def _watch_the_deadline(self, work: Work[Any], progress: Progress, now: datetime) -> None:
        if self.deadline and not (progress.outcomes or progress.current):
            progress.deadline = now + self.deadline
        if progress.deadline and now >= progress.deadline:
            progress.deadline = None
            if progress.interruption is None or progress.interruption.raised:
                progress.interruption = Interruption(code=TimedOut.code)
                work.note(TimedOut.code, now)


def _visit(work: Work[Any], progress: Progress, now: datetime, calls: list[Call]) -> None:
    """Concludes what needs no I/O, raises an interruption, and enters whichever steps are new."""
    new = [call for call in calls if call.key not in progress.current]
    progress.current |= {call.key: now for call in new}
    progress.compensating = calls[0].compensates
    interruption = progress.interruption if progress.is_interrupted else None
    for call in calls:
        may_interrupt = interruption and not call.step.is_busy(work, call.key)
        if call in new and not may_interrupt:
            call.step.arrive(work, now, call.key)
        elif call not in new and (due := call.step.look(work, now, call.key)):  # a wait that is over comes first
            work.resume_at(due)
        if interruption and may_interrupt and call.key in progress.current:
            work.conclude(FAILURES[f"!{interruption.code}"], step=call.key)
            interruption.struck = True
    if new := [call for call in new if call.key in progress.current]:
        _enter(work, now, new)


def _enter(work: Work[Any], now: datetime, calls: list[Call]) -> None:
    attention.clear(work, now)
    work.void_open_approval(now)
    if work.phase == calls[0].step.phase and not work.facts:
        work.entered_at, work.epoch = now, work.epoch + 1
        work.resume_at(now)
    else:
        work.advance(calls[0].step.phase, now)
    for call in calls:
        call.step.enter(work, now, call.key)


def _schedule(work: Work[Any], progress: Progress, now: datetime) -> None:
    """Whatever the work waits for, it wakes for its deadline."""
    if progress.deadline and (work.run.expected is None or progress.deadline < work.run.expected):
        work.run.expected = max(now, progress.deadline)


def _end(work: Work[Any], progress: Progress, now: datetime, position: Position) -> None:
    """A failure that the orchestrator lets through ends the work, unless a person could still make something of it."""
    failure = FAILURES[progress.outcomes[position.unhandled[0].key]] if position.unhandled else None
    done = [name for name, effect in work.effects.items() if effect.binding and effect.watermark is Watermark.SENT]
    if failure is Refused:
        refused = position.unhandled[0]
        del progress.outcomes[refused.key]
        progress.current[refused.key] = None
        journal.report_refusal(work, now, refused.step.effect_name(refused.key))
        _schedule(work, progress, now)
    elif failure and issubclass(failure, Interrupted) and (done := done + progress.fruitful):
        for call in position.unhandled:
            if progress.outcomes[call.key] == code_of(failure):
                del progress.outcomes[call.key]  # so a retry enters the step afresh
        work.epoch += 1  # and an activity that had the step in hand sends nothing
        work.void_open_approval(now)
        known = f"The work was {failure.code.replace('_', ' ')} after {', '.join(done)}, which nothing undoes."
        check = "Undo that by hand and abandon the work; or retry, which carries on with it after all."
        attention.open(work, now, Doubt.INTERVENTION, PARTLY_DONE, known=known, check=check)
        work.resume_at(None)
    else:
        work.finish(str(position.ending), now, succeeded=not isinstance(position.ending, Unsuccessful))


def share_the_clock(work: Work[Any], key: str, *, rescheduled: bool) -> None:
    """Steps in parallel each say when they are next due, and the work is due when the first of them is."""
    assert work.progress
    current = work.progress.current
    if key in current and rescheduled and len(current) > 1:
        current[key] = work.run.expected
    if current and (key not in current or (rescheduled and len(current) > 1)):
        work.run.expected = min(filter(None, current.values()), default=None)
