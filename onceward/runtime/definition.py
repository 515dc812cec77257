"""What any workflow has, however its orchestrator is written."""

import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Container, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any

import azure.durable_functions as df

from onceward.domain.base import Json
from onceward.domain.effects import Finding, Untraceable
from onceward.domain.kind import Kind
from onceward.domain.people import Verb
from onceward.domain.problems import Conflict
from onceward.domain.records import Interruption
from onceward.domain.work import KIND_PATTERN, Work
from onceward.ledger.context import StepContext
from onceward.ledger.records import Record
from onceward.runtime.driver import Driver, Tasks
from onceward.runtime.errors import STEP_NAME, DefinitionError, require_name
from onceward.runtime.settings import Settings
from onceward.runtime.step import Step

type Probe = Callable[[], Awaitable[object]]
type Witness[T] = Callable[[Work[T], str, Json], Awaitable[Finding]]
type OnCancel[T] = Callable[[Work[T], datetime, Interruption], bool]
type Keeper = Callable[[Json], Container[str]]

OWN_PATHS = ("approvals", "attention", "console", "doctor", "health", "webhooks", "work")


class Definition[T](Kind[T], ABC):
    def __init__(
        self,
        name: str,
        data: type[T],
        *,
        scenario: str | None = None,
        settings: Sequence[type[Settings]] = (),
        routes: str | None = None,
        paths: Sequence[str] = (),
        cancelled_by: Sequence[str] = (Verb.OPERATE,),
        keeps_documents_for_members: bool = False,
    ) -> None:
        require_name("a workflow", name, KIND_PATTERN, 27)
        require_name("a scenario", scenario := scenario or f"{name}s", r"[a-z][a-z0-9_]{0,29}", 30)
        if scenario in OWN_PATHS or re.match("admin|runtime", scenario):
            raise DefinitionError(f"The path /api/{scenario} is taken. Give the workflow {name} another `scenario`.")
        super().__init__(name, scenario, Work[data])  # type: ignore[valid-type]
        self.settings, self.routes, self.paths = list(settings), routes, (scenario, *paths)
        self.cancelled_by, self.keeps_documents_for_members = cancelled_by, keeps_documents_for_members
        self.blueprint = df.Blueprint()
        """For functions that belong to the workflow, such as a timer or an entity."""
        self.roles = [f"{scenario}.{verb}" for verb in Verb]
        self.steps: dict[str, Step[Any]] = {}
        self.checks: dict[str, Probe] = {}
        self.kept_documents: Keeper = lambda _: ()
        self._requirements: list[Callable[[], object]] = []
        self._witness: Witness[T] | None = None
        self._on_cancel: OnCancel[T] | None = None

    def check(self, name: str) -> Callable[[Probe], Probe]:
        """Decorates an async function that `onceward doctor` runs. It must cause no effect, and raises to fail."""
        return lambda probe: self.checks.setdefault(name, probe)

    def requires[F: Callable[[], object]](self, requirement: F) -> F:
        """Decorates a function that raises `NotConfigured` unless the workflow can run."""
        self._requirements.append(requirement)
        return requirement

    def witness(self, look_up: Witness[T]) -> Witness[T]:
        """Decorates the function that checks a person's word about an activity's effect, by its name and request."""
        self._witness = look_up
        return look_up

    def on_cancel(self, transition: OnCancel[T]) -> OnCancel[T]:
        """Decorates a transition that sees each cancel and withdrawal first, and returns True if it dealt with it."""
        self._on_cancel = transition
        return transition

    def keeps(self, addresses: Keeper) -> Keeper:
        """Decorates a function from a record's data, as JSON, to those of its documents that outlive retention."""
        self.kept_documents = addresses
        return addresses

    def require_settings(self) -> None:
        for group in self.settings:
            group.get()
        for requirement in self._requirements:
            requirement()

    async def ask_the_provider(self, work: Work[T], effect: str, request: Json) -> Finding:
        return await self._witness(work, effect, request) if self._witness else Untraceable()

    def interrupt(self, work: Work[T], now: datetime, *, interruption: Interruption) -> None:
        if self._on_cancel and self._on_cancel(work, now, interruption):
            return
        said = (interruption.code, interruption.by, interruption.reason)
        since_overruled = takewhile(lambda entry: entry.event != "resolved", reversed(work.timeline))
        if any((e.event, e.by, e.note) == said for e in since_overruled if e.input_id == work.input_id):
            return  # a repeat
        if work.finished_at:
            raise Conflict(f"This work has already ended, as {work.phase}.")
        work.note(interruption.code, now, by=interruption.by, note=interruption.reason)
        self._stop(work, now, interruption)
        work.wake(now)

    def _add[S: Step[Any]](self, step: S) -> S:
        require_name("a step", step.name, STEP_NAME, 40)
        require_name("a phase", step.phase, STEP_NAME, 40)
        if step.name in self.steps:
            raise DefinitionError(f"{self.name} has two steps named {step.name}. Rename one, or give it `name=`.")
        self.steps[step.name] = step
        return step

    @abstractmethod
    def _stop(self, work: Work[T], now: datetime, interruption: Interruption) -> None:
        """Ends the work, or sees to it that it will end."""

    @abstractmethod
    def validate(self) -> None:
        """Raises `DefinitionError` for whatever can be seen to be wrong only once the whole is defined."""

    @abstractmethod
    def drive(self, run: Driver) -> Tasks[None]:
        """The body of its Durable orchestrator."""

    @abstractmethod
    async def perform(self, step: Step[Any], record: Record[T]) -> StepContext[T]:
        """The body of a step's activity."""
