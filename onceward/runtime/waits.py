"""Steps that wait for a time, or for an input from outside."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel, SecretStr

from onceward.domain.base import Json
from onceward.domain.outcomes import Expired
from onceward.domain.people import Person
from onceward.domain.problems import Conflict
from onceward.domain.records import step_of
from onceward.domain.work import Work
from onceward.runtime.step import Step


@dataclass(eq=False, kw_only=True)
class Sleep(Step[None]):
    duration: timedelta

    is_a_wait = True

    def enter(self, work: Work[Any], now: datetime, key: str) -> None:
        work.resume_at(now + self.duration)

    def look(self, work: Work[Any], now: datetime, key: str) -> datetime | None:
        if now < work.entered_at + self.duration:
            return work.entered_at + self.duration
        work.conclude(step=key)
        return None


@dataclass(frozen=True)
class Webhook[M]:
    """Lets a system with no token send an input, signed as a Standard Webhook."""

    secret: Callable[[], SecretStr]
    """Gives the signing secret, from a setting."""
    key: Callable[[M], str]
    """Gives the business key of the work that a message is about."""


@dataclass(eq=False, kw_only=True)
class Input[M: BaseModel](Step[M]):
    """A wait for something from outside. What comes early is kept until the work gets here."""

    model: type[M]
    within: timedelta
    role: str
    webhook: Webhook[M] | None

    is_a_wait = decides = True

    def arrive(self, work: Work[Any], now: datetime, key: str) -> None:
        assert work.progress
        if key in work.progress.results:
            work.conclude(step=key)

    def enter(self, work: Work[Any], now: datetime, key: str) -> None:
        work.resume_at(now + self.within)

    def look(self, work: Work[Any], now: datetime, key: str) -> datetime | None:
        assert work.progress
        if key in work.progress.results:
            work.conclude(step=key)
        elif now >= work.entered_at + self.within:
            work.conclude(Expired, step=key)
        else:
            return work.entered_at + self.within
        return None

    def receive(self, work: Work[Any], now: datetime, *, content: Json, by: Person) -> None:
        """Stores it for the step, unless it repeats one that was. One that could take no effect is refused."""
        if work.progress is None:
            raise Conflict(f"This work began before {self.name} was a step, and has not moved since.")
        results, in_hand = work.progress.results, [key for key in work.progress.current if step_of(key) == self.name]
        if any(step_of(key) == self.name and stored == content for key, stored in results.items()):
            return
        key = in_hand[0] if in_hand else self.name
        if key in results:
            raise Conflict(f"This work already has another {self.name}.")
        if work.finished_at or key in work.progress.outcomes or (in_hand and now >= work.entered_at + self.within):
            raise Conflict(f"This work no longer waits for {self.name}.")
        results[key] = content
        work.note("input", now, reason=self.name, by=by)
        if in_hand:
            work.wake(now)
