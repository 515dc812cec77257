"""One activity's hold on a record."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from onceward.bulk.groups import deadline
from onceward.domain import stalls
from onceward.domain.base import Json
from onceward.domain.effects import REPORT_AFTER, NotTaken, Target, TwoStepTarget, Unknown
from onceward.domain.invariants import APPROVAL
from onceward.domain.problems import BrokenRule
from onceward.domain.work import Work
from onceward.ledger.log import log_failure
from onceward.ledger.records import Record, Transition, utcnow
from onceward.ledger.sending import Sending

type After[T] = Callable[[Work[T], datetime, bool], None]
"""Follows each transition in its commit, and is told whether that changed when the work is next due."""

READ_TIMEOUT = timedelta(seconds=90)


def unchanged(_work: Work[Any], _now: datetime) -> None:
    """The transition that only acknowledges the hints that an activity has seen."""


async def ask[A](call: Awaitable[A], work_id: str, within: timedelta = READ_TIMEOUT) -> A | NotTaken | Unknown:
    """A provider's answer, or why there is none."""
    try:
        async with asyncio.timeout(within.total_seconds()):
            with deadline.set(time.monotonic() + within.total_seconds()):
                return await call
    except (NotTaken, Unknown) as unanswered:
        return unanswered
    except TimeoutError:
        return Unknown("No reply in time.")
    except Exception as error:  # whatever went wrong, it is not a refusal
        log_failure("provider_call", error, work_id)
        return Unknown(f"The reply could not be used ({type(error).__name__}).")


class StepContext[T]:
    """It acts only while the work is in the phase, and under the run, that it read. That is the fence."""

    def __init__(self, record: Record[T], first_retry: timedelta, after: After[T] | None = None) -> None:
        self.record = record
        self.first_retry = first_retry
        self.children: list[Work[Any]] = []
        """Work that this activity has admitted, and that its orchestrator is to start."""
        self._after = after
        self.unanswered = False
        """A provider has failed to answer in this activity."""
        self._first = record.work
        self._has_broken_a_rule = self._stopped = self._rested = self._read_failed = False

    @property
    def work(self) -> Work[T]:
        return self.record.work

    @property
    def holds(self) -> bool:
        return self._holds(self.work)

    def _holds(self, work: Work[T]) -> bool:
        first = self._first
        return (work.run.number, work.epoch) == (first.run.number, first.epoch) and not (work.over or self._stopped)

    async def change[R](self, transition: Transition[T, R], regardless: Transition[T, None] = unchanged) -> R | None:
        """None if the work has moved on. `regardless` comes first, and is for facts that must be kept even then."""

        def apply(work: Work[T], now: datetime) -> R | None:
            if not self._holds(work):
                run = work.run.model_copy()
                regardless(work, now)
                work.run = run
                return None
            due = work.run.expected
            regardless(work, now)
            result = transition(work, now)
            if self._after and not self._has_broken_a_rule:
                self._after(work, now, work.run.expected != due)
            self._rested = work.run.expected is None or work.run.expected > now
            if work.run.hints == self._first.run.hints:
                work.run.hinted = False
            elif self._rested:
                work.run.expected = now  # something was stored after this activity's read, so it must not go to sleep
            return result

        try:
            return await self.record.change(apply)
        except BrokenRule as broken:
            self._has_broken_a_rule = True
            await self.change(partial(stalls.broke_a_rule, breach=broken.detail), regardless)
            self._stopped = True
            return None

    async def end(self) -> None:
        """Stores what the activity as a whole has shown. It costs a write only after a hint or a setback."""
        first, last = self._first, self.work
        moved = any(
            getattr(first, part) != getattr(last, part) for part in ("seq", "epoch", "data", "effects", "progress")
        )
        idle = not (moved or self._rested or first.run.hinted or self._was_woken_early())

        def take_stock(work: Work[T], now: datetime) -> None:
            has_company = work.progress is not None and len(work.progress.current) > 1  # whose reads may be failing
            if not (self._read_failed or has_company):
                stalls.reads_succeeded(work, now)
            if not idle:
                work.run.idle_turns = 0

        if last.run.hinted or last.run.failing_since or last.run.idle_turns or idle:
            count = partial(stalls.idled, least=self.first_retry) if idle else unchanged
            await (self.change(count, regardless=take_stock) if self.holds else self.record.change(take_stock))

    def _was_woken_early(self) -> bool:
        expected = self.work.run.expected
        return expected is None or expected > utcnow()

    async def perform(
        self,
        name: str,
        target: Target,
        *,
        request: Json,
        then: Transition[T, None],
        allowed: Transition[T, bool] = lambda _work, _now: True,
        authority: str = APPROVAL,
    ) -> None:
        """Takes the effect `name` as far as is safe now.

        `request` is frozen the first time, and ignored after.
        `authority` is the work's approval, or else the name of the rule that allows the effect without one.
        `allowed` runs in the commit that writes the watermark, so nothing stored before it can be missed.
        `then` runs in the commit that leaves the effect sent or refused.
        """
        await Sending(self, name, target, request).perform(then, allowed, authority)

    async def withdraw(self, name: str, target: Target) -> bool:
        """Sends nothing. True once it is known whether the effect happened; until then the work waits."""
        return await Sending(self, name, target, {}).withdraw()

    async def remove_drafts(self, name: str, target: TwoStepTarget, *, request: Json) -> None:
        """For finished work: one look for drafts that the effect `name` didn't use."""
        await Sending(self, name, target, request).remove_drafts(target)

    async def take_time(self, duration: timedelta) -> None:
        """Tells the sweeper that this activity may be slow."""

        def excuse(work: Work[T], now: datetime) -> None:
            work.run.excused = now + duration

        await self.change(excuse)

    async def ask[A](self, call: Awaitable[A], within: timedelta = READ_TIMEOUT) -> A | NotTaken | Unknown:
        answer = await ask(call, self.work.id, within)
        self.unanswered |= isinstance(answer, NotTaken | Unknown)
        return answer

    async def read[A](
        self,
        call: Awaitable[A],
        least: timedelta,
        report_after: timedelta = REPORT_AFTER,
        within: timedelta = READ_TIMEOUT,
    ) -> A | None:
        """Asks a provider something. Without an answer this is None, the work waits, and in time a person is told."""
        answer = await self.ask(call, within)
        if not isinstance(answer, NotTaken | Unknown):
            return answer
        self._read_failed = True
        await self.change(partial(stalls.read_failed, answer=answer, least=least, report_after=report_after))
        return None
