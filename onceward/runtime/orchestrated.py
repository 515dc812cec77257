"""How a workflow with an orchestrator is admitted, planned and run."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Any

from onceward.domain import stalls
from onceward.domain.base import Json
from onceward.domain.effects import Finding
from onceward.domain.outcomes import Result, code_of
from onceward.domain.problems import BrokenRule, Conflict, Problem
from onceward.domain.records import Interruption, Progress, Watermark, step_of
from onceward.domain.work import Work
from onceward.ledger.context import StepContext, unchanged
from onceward.ledger.log import log_failure
from onceward.ledger.records import Record
from onceward.runtime import deploys
from onceward.runtime.definition import Definition
from onceward.runtime.driver import Driver, Tasks
from onceward.runtime.effect import Effect
from onceward.runtime.errors import DefinitionError
from onceward.runtime.planner import Planner, share_the_clock
from onceward.runtime.process import OutcomeGone, Process, replay
from onceward.runtime.rehearsal import rehearse
from onceward.runtime.services import services
from onceward.runtime.step import Step

type Upgrade[T] = Callable[[Work[T]], Mapping[Step[Any], Result]]

ADVANCE = "advance"
"""The activity that only plans: after a sleep, and when the record and the orchestrator disagree."""


class Orchestrated[T](Definition[T]):
    deadline: timedelta | None = None
    _process: Process | None = None
    _upgrade: Upgrade[T] | None = None
    _afterwards: Step[None] | None = None

    @cached_property
    def _planner(self) -> Planner:
        assert self._process
        return Planner(self._process, [name for name in self.steps if name != ADVANCE], self.deadline)

    def validate(self) -> None:
        if self._process is None:
            raise DefinitionError(f"{self.name} has no orchestrator. Decorate a function with its `orchestrator`.")
        rehearse(self._process, self.steps)

    def begin(self, work: Work[T], now: datetime) -> None:
        """Takes new work, or work that has started over, as far as it goes without I/O."""
        work.progress = work.progress or Progress()
        self._planner.advance(work, now)

    def advance(self, work: Work[T], now: datetime) -> None:
        if work.finished_at:
            return
        try:
            self._adopt(work)
            self._planner.advance(work, now)
        except Problem:
            raise
        except Exception as error:  # the commit may hold a receipt, which must not be lost with it
            log_failure("orchestrator", error, work.id)
            cause = str(error) if isinstance(error, DefinitionError) else f"Its code raised {type(error).__name__}."
            raise BrokenRule(f"The workflow can't go on. {cause}") from None

    def _adopt(self, work: Work[T]) -> None:
        if work.progress is None:
            assumed = self._upgrade(work) if self._upgrade else {}
            codes = {step.name: code_of(result) for step, result in assumed.items()}
            work.progress = deploys.progress_at(work.phase, self._planner.process, codes)
            sent = [name for name in work.effects if work.has(name, Watermark.SENT) and name not in self.steps]
            if sent and not work.progress.current:  # from the top, it would be sent again under another name
                raise BrokenRule(
                    f"No step has the phase {work.phase}, which this work reached after sending {sent[0]}."
                )
            work.progress.current = dict.fromkeys(work.progress.current, work.run.expected)

    def _stop(self, work: Work[T], now: datetime, interruption: Interruption) -> None:
        self._adopt(work)
        assert work.progress
        if (earlier := work.progress.interruption) and not earlier.raised:
            raise Conflict(f"This work has already been {earlier.code.replace('_', ' ')}, and is being stopped.")
        work.progress.interruption = interruption.model_copy()  # this runs again if its commit loses a race
        self.advance(work, now)

    async def ask_the_provider(self, work: Work[T], effect: str, request: Json) -> Finding:
        if isinstance(step := self.steps.get(step_of(effect)), Effect):
            return await step.target(work).look_up(work.effects[effect].key, request)
        return await super().ask_the_provider(work, effect, request)

    def drive(self, run: Driver) -> Tasks[None]:
        while not run.checkpoint["over"]:
            yield from run.do(*self._next_steps(run))

    def _next_steps(self, run: Driver) -> list[Step[Any]]:
        if run.checkpoint.get("ended"):
            return [self._afterwards or self.steps[ADVANCE]]
        calls = []
        if (outcomes := run.checkpoint.get("outcomes")) is not None:
            with suppress(OutcomeGone):
                calls = replay(self._planner.process, outcomes).calls
        steps = dict.fromkeys(
            call.step for call in calls if self.steps.get(call.step.name) is call.step
        )  # a sleep is not
        return list(steps) or [self.steps[ADVANCE]]

    async def perform(self, step: Step[Any], record: Record[T]) -> StepContext[T]:
        key: str | None = None

        def after(work: Work[T], now: datetime, rescheduled: bool) -> None:
            if key and not work.finished_at:
                share_the_clock(work, key, rescheduled=rescheduled)
            self.advance(work, now)

        ctx = StepContext(record, services().settings.first_retry, after)
        await ctx.change(unchanged)  # which plans, and writes only if the work is not where it should be
        if ctx.holds and ctx.work.run.expected and (key := self._key_in_hand(step, ctx.work)):
            try:
                await step.run(ctx, key)
            except BrokenRule as broken:
                await ctx.change(partial(stalls.broke_a_rule, breach=broken.detail))
        await ctx.end()
        return ctx

    def _key_in_hand(self, step: Step[Any], work: Work[T]) -> str | None:
        if work.finished_at or work.progress is None:
            return step.name if work.finished_at and step is self._afterwards else None
        return next((key for key in work.progress.current if step_of(key) == step.name), None)
