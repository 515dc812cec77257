"""An orchestrator as its author writes it: a function of its steps' outcomes, and of nothing else.

So the engine can replay it to find the next activity, and the ledger can to find where one commit leads.
"""

import sys
from collections import Counter
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum
from typing import Any, overload

from onceward.domain.effects import Refused
from onceward.domain.outcomes import (
    SKIPPED,
    Cancelled,
    Expired,
    Failed,
    Interrupted,
    Rejected,
    SentBack,
    StepFailure,
    TimedOut,
    Withdrawn,
    code_of,
)
from onceward.runtime.errors import STEP_NAME, DefinitionError, require_durations, require_name
from onceward.runtime.step import Step
from onceward.runtime.waits import Sleep

FAILURES = {
    code_of(kind): kind for kind in (Cancelled, Expired, Failed, Refused, Rejected, SentBack, TimedOut, Withdrawn)
}


@dataclass(frozen=True)
class Call:
    """One time that the orchestrator comes to a step."""

    step: Step[Any]
    key: str
    compensates: bool
    """It is made while a failure is being handled, so nothing interrupts it."""


type Steps[R] = Generator[list[Call], None, R]


@dataclass(frozen=True)
class Process:
    workflow: str
    function: Callable[[Run], Steps[str]]


class Unsuccessful(str):
    """The name of a last phase that is no success."""

    __slots__ = ()


class OutcomeGone(Exception):
    """The record has an outcome that the deployed step can't give."""


class Run:
    """What an orchestrator calls its steps through, each time with `yield from`."""

    def __init__(self, workflow: str, outcomes: Mapping[str, str]) -> None:
        self._workflow, self._outcomes = workflow, outcomes
        self._calls: list[Call] = []
        self._times = Counter[str]()
        self._failed: list[Call] = []
        self._not_yielded: str | None = None
        self._closed = False

    @overload
    def do[R: Enum | bool](self, step: Step[R]) -> Steps[R]: ...
    @overload
    def do(self, step: Step[Any]) -> Steps[None]: ...
    def do(self, step: Step[Any]) -> Steps[Any]:
        """Takes one step. Gives its outcome if that is an enum or a bool, and raises its failure."""
        outcomes = self.together(step)

        def only() -> Steps[Any]:
            return (yield from outcomes)[0]

        return only()

    def together(self, *steps: Step[Any]) -> Steps[list[Any]]:
        """Takes steps in parallel. Once all have ended it gives their outcomes, or raises a failure."""
        for step in steps:
            if not isinstance(step, Step):
                raise DefinitionError(f"{step!r} is not a step. Decorate it with the workflow's `step` or `effect`.")
            if step.workflow != self._workflow:
                raise DefinitionError(f"{step.name} is a step of {step.workflow}, so {self._workflow} can't take it.")
            if step.is_a_wait and len(steps) > 1:
                raise DefinitionError(f"{step.name} waits, so it can't run beside others. Give it its own `run.do`.")
        self._require_yielded()
        self._not_yielded = ", ".join(step.name for step in steps)
        return self._take(steps)

    def sleep(self, duration: timedelta, *, name: str = "sleep") -> Steps[None]:
        """Waits, on a durable timer, in the phase `name`."""
        require_name("a sleep", name, STEP_NAME, 40)
        require_durations(name, duration=duration)
        return self.do(Sleep(workflow=self._workflow, name=name, phase=name, duration=duration))

    def succeeded(self, step: Step[Any]) -> bool:
        """Whether the step's last time so far ended well: for undoing only what was done."""
        last = next((call for call in reversed(self._calls) if call.step is step), None)
        return last is not None and self._outcomes.get(last.key, SKIPPED) not in (*FAILURES, SKIPPED)

    def failed(self, phase: str) -> str:
        """Return this to end the work in `phase`, and not as a success."""
        return Unsuccessful(phase)

    def _take(self, steps: tuple[Step[Any], ...]) -> Steps[list[Any]]:
        if self._closed:  # the replay is over, and has come here through a `finally`
            raise GeneratorExit
        self._not_yielded, compensates = None, isinstance(sys.exception(), StepFailure)
        calls = [Call(step, self._next_key(step), compensates) for step in steps]
        self._calls += calls
        if pending := [call for call in calls if call.key not in self._outcomes]:
            yield pending
        failed = [call for call in calls if self._outcomes[call.key] in FAILURES]
        # An interruption is raised only once, so it goes before any other failure.
        self._failed = sorted(failed, key=lambda call: not issubclass(FAILURES[self._outcomes[call.key]], Interrupted))
        if self._failed:
            raise FAILURES[self._outcomes[self._failed[0].key]]()
        return [self._decode(call) for call in calls]

    def _next_key(self, step: Step[Any]) -> str:
        self._times[step.name] += 1
        return step.name if self._times[step.name] == 1 else f"{step.name}.{self._times[step.name]}"

    def _decode(self, call: Call) -> object:
        try:
            return call.step.decode(self._outcomes[call.key])
        except LookupError:
            raise OutcomeGone(call.key) from None

    def _require_yielded(self) -> None:
        if self._not_yielded and not self._closed:
            raise DefinitionError(f"The call of {self._not_yielded} does nothing. Put `yield from` before it.")


@dataclass(frozen=True)
class Position:
    """Where some outcomes lead."""

    reached: set[str]
    """The keys of all steps that the orchestrator came to."""
    calls: list[Call] = field(default_factory=list)
    """The steps that come next; none at the end."""
    ending: str = ""
    unhandled: list[Call] = field(default_factory=list)
    """The steps whose failure ended it, with no other step taken since."""


def replay(process: Process, outcomes: Mapping[str, str]) -> Position:
    run = Run(process.workflow, outcomes)
    steps = process.function(run)

    def reached() -> set[str]:
        return {call.key for call in run._calls}

    try:
        calls = next(steps)
        if not isinstance(calls, list):
            raise DefinitionError(
                "An orchestrator takes a step with `yield from run.do(step)`, and yields nothing else."
            )
        return Position(reached(), calls)
    except StopIteration as end:
        run._require_yielded()
        if not isinstance(end.value, str) or not end.value:
            raise DefinitionError('An orchestrator returns the name of its last phase, such as "done".') from None
        require_name("a phase", end.value, STEP_NAME, 40)
        return Position(reached(), ending=end.value)
    except StepFailure as failure:
        return Position(reached(), ending=Unsuccessful(failure.code), unhandled=run._failed)
    finally:
        run._closed = True
        steps.close()
