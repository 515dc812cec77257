"""What every kind of step has in common."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from typing import TYPE_CHECKING, Any

from onceward.domain.outcomes import Result, code_of
from onceward.domain.pacing import Pace
from onceward.domain.records import Watermark, step_of
from onceward.domain.work import Work
from onceward.ledger.context import StepContext
from onceward.runtime.errors import DefinitionError


@dataclass(frozen=True)
class Traffic:
    """The calls that a step makes to its provider, each through a `Limiter`."""

    pace: Callable[[], Pace | None] = lambda: None
    """Gives the limits as the settings have them now."""
    calls: int = 1
    """How many it usually makes. Any more, or fewer, are accounted for afterwards."""
    bulk: int = 1
    """How many pieces of work can share those calls."""
    gives_way: bool = False
    """It deals with a backlog, so single items and recovery go first."""


UNPACED = Traffic()


@dataclass(eq=False, kw_only=True)
class Step[R]:
    """One step of a workflow, which is also one activity function. `R` is what its function gives."""

    workflow: str
    name: str
    phase: str
    """The phase that work is in while it is at this step."""
    branches_on: type[Enum] | type[bool] | None = None
    """The type of the outcome that the orchestrator is given, if it is given one."""
    gives: Any = None
    """The type of what later steps can take from it."""
    traffic: Traffic = UNPACED

    is_a_wait = False
    """It waits for a person, an input or a time, and so can't run beside other steps."""

    decides = False
    """What comes after it rests on it, so it is never skipped."""

    @property
    def function_name(self) -> str:
        return f"{self.workflow}_{self.name}"

    if not TYPE_CHECKING:  # for a type checker, a call is a mistake already

        def __call__(self, *_: object, **__: object) -> None:
            raise DefinitionError(f"Don't call {self.name}. Take it with `yield from run.do({self.name})`.")

    def effect_name(self, key: str) -> str:
        return key

    def expected_traffic(self) -> Traffic:
        return self.traffic

    def has_calls_to_make(self, work: Work[Any]) -> bool:
        return True

    def arrive(self, work: Work[Any], now: datetime, key: str) -> None:
        """The work comes to the step. It is concluded here if that needs no I/O and no wait."""

    def enter(self, work: Work[Any], now: datetime, key: str) -> None:
        """It wasn't, so the work has entered the step's phase."""

    def look(self, work: Work[Any], now: datetime, key: str) -> datetime | None:
        """Concludes a wait that is over. For one that goes on, returns when to look again."""

    async def run(self, ctx: StepContext[Any], key: str) -> None:
        """The activity's part."""

    def is_busy(self, work: Work[Any], key: str) -> bool:
        """Whether something is under way that must be settled before the step can be interrupted.

        So is an effect that has been sent, as by a person's word: its step must end well, or nothing would undo it.
        """
        return work.has(self.effect_name(key), Watermark.SENT)

    def result(self, work: Work[Any]) -> object:
        """As JSON, what the step gave the last time. Raises `LookupError` if it has given nothing."""
        results = work.progress.results if work.progress else {}
        return results[self.finished_keys(work)[-1]]

    def has_result(self, work: Work[Any]) -> bool:
        try:
            self.result(work)
        except LookupError:
            return False
        return True

    def finished_keys(self, work: Work[Any]) -> list[str]:
        outcomes = work.progress.outcomes if work.progress else {}
        return [key for key, code in outcomes.items() if step_of(key) == self.name and not code.startswith("!")]

    @property
    def choices(self) -> list[Any]:
        """The outcomes that it branches on."""
        return [True, False] if self.branches_on is bool else list(self.branches_on or ())

    def decode(self, code: str) -> Result:
        """Raises `LookupError` for an outcome that the step no longer has."""
        decoded: Result = {code_of(choice): choice for choice in self.choices}[code] if self.branches_on else None
        return decoded


@dataclass(eq=False, kw_only=True)
class Activity[R](Step[R]):
    """A step that makes its own commits, through its `StepContext`."""

    body: Callable[[StepContext[Any]], Awaitable[None]]
    effect: str | None = None
    """The journal's entry whose refusal it concludes with."""
    settled_later: bool = False
    """It may be interrupted while its effects are in doubt, since the steps that undo it settle them first."""

    def effect_name(self, key: str) -> str:
        return self.effect or key

    async def run(self, ctx: StepContext[Any], key: str) -> None:
        await self.body(ctx)

    def is_busy(self, work: Work[Any], key: str) -> bool:
        under_way = any(effect.is_under_way for effect in work.effects.values())
        return super().is_busy(work, key) or (under_way and not self.settled_later)


@dataclass(eq=False, kw_only=True)
class Rule[R](Step[R]):
    """A step with no I/O, which is taken in the commit that comes to it."""

    decide: Callable[[Work[Any], datetime], Any]

    def arrive(self, work: Work[Any], now: datetime, key: str) -> None:
        work.conclude(self.decide(work, now), step=key)
