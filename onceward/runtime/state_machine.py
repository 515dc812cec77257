"""The lower level: work that outside inputs move between phases, with an activity for each."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any

from onceward.domain.problems import Conflict
from onceward.domain.records import Interruption
from onceward.domain.work import Work
from onceward.ledger.context import StepContext
from onceward.ledger.records import Record
from onceward.runtime.definition import Definition
from onceward.runtime.driver import Driver, Tasks
from onceward.runtime.errors import DefinitionError
from onceward.runtime.services import services
from onceward.runtime.step import UNPACED, Activity, Step, Traffic

type Body[T] = Callable[[StepContext[T]], Awaitable[None]]
type Loop = Callable[[Driver], Tasks[None]]


class StateMachine[T](Definition[T]):
    """A workflow whose record's phase, and not its orchestrator's place, says what comes next."""

    _loop: Loop | None = None

    def activity(self, phase: str, *, traffic: Traffic = UNPACED) -> Callable[[Body[T]], Step[None]]:
        """Decorates a step that runs only while the work is in this phase, and moves it on by its own commits."""
        return lambda body: self._add(
            Activity(workflow=self.name, name=body.__name__, phase=phase, body=body, traffic=traffic)
        )

    def orchestrator(self, loop: Loop) -> Loop:
        """Decorates one pass through the process. While the work is open it is run again, with a fresh history."""
        self._loop = loop
        return loop

    def validate(self) -> None:
        if self._loop is None:
            raise DefinitionError(f"{self.name} has no orchestrator. Decorate a function with its `orchestrator`.")

    def drive(self, run: Driver) -> Tasks[None]:
        assert self._loop
        return self._loop(run)

    async def perform(self, step: Step[Any], record: Record[T]) -> StepContext[T]:
        ctx = StepContext(record, services().settings.first_retry)
        if ctx.work.phase == step.phase:
            await step.run(ctx, step.name)
            await ctx.end()
        return ctx

    def _stop(self, work: Work[T], now: datetime, interruption: Interruption) -> None:
        if any(effect.in_doubt for effect in work.effects.values()):
            raise Conflict("A request to a provider is under way. Try again once it has been settled.")
        work.finish(interruption.code, now, succeeded=False)
