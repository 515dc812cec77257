"""The lower-level steps that a workflow may have beside its plain ones: they work on the record itself."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from enum import Enum
from typing import Any, TypedDict, get_type_hints, overload

from onceward.domain.work import Work
from onceward.ledger.context import StepContext
from onceward.runtime.orchestrated import Orchestrated, Upgrade
from onceward.runtime.step import UNPACED, Activity, Rule, Step, Traffic

type Body[T] = Callable[[StepContext[T]], Awaitable[None]]


class WithActivities[T](Orchestrated[T]):
    def rule[R](self, decide: Callable[[Work[T], datetime], R]) -> Step[R]:
        """Decorates a transition that is a step. It costs no activity and no commit of its own."""
        outcome = branching(get_type_hints(decide).get("return"))
        return self._add(Rule[R](**self._names(decide, None, None), decide=decide, branches_on=outcome))

    @overload
    def activity[R: Enum | bool](
        self, phase: str, *, gives: type[R], effect: str | None = None
    ) -> Callable[[Body[T]], Step[R]]: ...
    @overload
    def activity(
        self, phase: str, *, traffic: Traffic = ..., effect: str | None = None, settled_later: bool = False
    ) -> Callable[[Body[T]], Step[None]]: ...
    def activity(self, phase: str, *, gives: Any = None, **options: Any) -> Any:
        """Decorates a step that makes its own commits, one of which calls `work.conclude`."""
        return lambda body: self._add(
            Activity(**self._names(body, None, phase), body=body, branches_on=gives, **options)
        )

    def afterwards(self, *, traffic: Traffic = UNPACED) -> Callable[[Body[T]], Step[None]]:
        """Decorates the activity that removes stray drafts once the work has ended."""

        def make(body: Body[T]) -> Step[None]:
            self._afterwards = self.activity(body.__name__, traffic=traffic)(body)
            return self._afterwards

        return make

    def upgrade(self, outcomes: Upgrade[T]) -> Upgrade[T]:
        """Decorates a function that gives the branches taken by work that has only a phase stored."""
        self._upgrade = outcomes
        return outcomes

    def _names(self, function: Callable[..., Any], name: str | None, phase: str | None) -> _Names:
        name = name or function.__name__
        return {"workflow": self.name, "name": name, "phase": phase or name}


class _Names(TypedDict):
    workflow: str
    name: str
    phase: str


def branching(annotation: Any) -> type[Enum] | type[bool] | None:
    """Only these may reach an orchestrator, since they can hold nobody's text."""
    return annotation if isinstance(annotation, type) and issubclass(annotation, Enum | bool) else None
