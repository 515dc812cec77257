"""A workflow as its author defines it."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import Any, Protocol, TypedDict, Unpack, overload

from pydantic import BaseModel

from onceward.domain.effects import Contract
from onceward.domain.pacing import Pace
from onceward.domain.people import Verb
from onceward.domain.work import Submission, Work
from onceward.ledger.context import READ_TIMEOUT
from onceward.ledger.records import Transition
from onceward.runtime import submissions
from onceward.runtime.approval import ApprovalStep, Review
from onceward.runtime.bulk_function import BulkFunction
from onceward.runtime.children import Children
from onceward.runtime.effect import Allowed, Effect
from onceward.runtime.errors import DefinitionError, require_durations, require_name
from onceward.runtime.limiter import Limiter, limiter_for
from onceward.runtime.orchestrated import ADVANCE
from onceward.runtime.parameters import Function, fits
from onceward.runtime.plain_step import PlainStep
from onceward.runtime.process import Process, Run, Steps
from onceward.runtime.settings import Settings
from onceward.runtime.step import Step, Traffic
from onceward.runtime.waits import Input, Webhook
from onceward.runtime.with_activities import WithActivities, branching

type Setting = timedelta | Callable[[], timedelta]


class MakesStep(Protocol):
    @overload
    def __call__[R](self, function: Callable[..., Awaitable[R]], /) -> Step[R]: ...
    @overload
    def __call__[R](self, function: Callable[..., R], /) -> Step[R]: ...


class MakesEffect(Protocol):
    @overload
    def __call__[R](self, function: Callable[..., Awaitable[R]], /) -> Effect[R]: ...
    @overload
    def __call__[R](self, function: Callable[..., R], /) -> Effect[R]: ...


class Options(TypedDict, total=False):
    """Those that a state machine has too."""

    scenario: str
    settings: Sequence[type[Settings]]
    routes: str
    paths: Sequence[str]
    cancelled_by: Sequence[str]
    keeps_documents_for_members: bool


class Workflow[T: BaseModel](WithActivities[T]):
    """One kind of work: its input, its steps, and the orchestrator that takes them. See docs/reference.md."""

    def __init__(
        self,
        name: str,
        input_type: type[T],
        *,
        key: Callable[[T], str] | None = None,
        title: Callable[[T], str] | None = None,
        deadline: timedelta | None = None,
        starter: bool = True,
        first_phase: str = "received",
        **options: Unpack[Options],
    ) -> None:
        if not (isinstance(input_type, type) and issubclass(input_type, BaseModel)):
            raise DefinitionError(f"The input of {name} must be a Pydantic model, and is {input_type!r}.")
        if not all(callable(each) for each in (key, title) if each is not None):
            raise DefinitionError(
                f"The `key` and `title` of {name} are functions of its input, such as `lambda x: x.id`."
            )
        require_durations(name, deadline=deadline)
        super().__init__(name, input_type, **options)
        self.input_type, self.key, self.title, self.deadline = input_type, key, title, deadline
        self.starter, self.first_phase = starter, first_phase
        self._add(Step[None](workflow=name, name=ADVANCE, phase=ADVANCE))

    def orchestrator[F: Callable[[Run], Steps[str]]](self, function: F) -> F:
        """Decorates the process. It sees only its steps' outcomes, does no I/O, and returns its last phase's name."""
        if self._process:
            raise DefinitionError(f"{self.name} has two orchestrators. Keep one.")
        if not inspect.isgeneratorfunction(function):
            raise DefinitionError(
                f"{function.__name__} must be a plain `def` that takes steps with `yield from run.do(…)`."
            )
        self._process = Process(self.name, function)
        return function

    @overload
    def step[R](self, function: Callable[..., Awaitable[R]], /) -> Step[R]: ...
    @overload
    def step[R](self, function: Callable[..., R], /) -> Step[R]: ...
    @overload
    def step(self, /, *, name: str | None = None, phase: str | None = None, timeout: timedelta = ...) -> MakesStep: ...
    def step(
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        name: str | None = None,
        phase: str | None = None,
        timeout: timedelta = READ_TIMEOUT,
    ) -> Any:
        """Decorates a step that is harmless to repeat. It is tried until it returns, or raises `Failed`."""

        def make(given: Callable[..., Any]) -> Step[Any]:
            own = self._function(given)
            require_durations(own.name, timeout=timeout)
            return self._add(
                PlainStep(
                    **self._names(given, name, phase),
                    function=own,
                    timeout=timeout,
                    gives=own.returns,
                    branches_on=branching(own.returns),
                )
            )

        return make(function) if function else make

    def effect(
        self,
        *misplaced: Callable[..., Any],
        needs: ApprovalStep | Sequence[ApprovalStep] | Allowed = (),
        fenced: bool = False,
        key_window: Setting = timedelta(0),
        request_life: timedelta = Contract.request_life,
        conclusive_after: timedelta | None = None,
        look_first: bool = False,
        timeout: Setting = timedelta(seconds=30),
        pace: Pace | Callable[[], Pace | None] | None = None,
        bulk: int | None = None,
        check: str = "Look for this key at the provider.",
        name: str | None = None,
        phase: str | None = None,
    ) -> MakesEffect:
        """Decorates a change to the outside world. Declare only what its provider really promises."""

        def contract() -> Contract:
            limit, window = (each if isinstance(each, timedelta) else each() for each in (timeout, key_window))
            return Contract(
                limit,
                check,
                fenced=fenced,
                key_window=window,
                looks_first=look_first,
                request_life=request_life,
                conclusive_after=conclusive_after,
            )

        def limits() -> Pace | None:
            return pace() if callable(pace) else pace

        def limiter() -> Limiter:
            return limiter_for(limits())

        def make(given: Callable[..., Any]) -> Effect[Any]:
            authority = self._authority(given, needs)
            own = self._accept(
                Function(self.name, given, keyed=True)
                if bulk is None
                else BulkFunction(self.name, given, most=bulk, contract=contract, limiter=limiter)
            )
            require_durations(
                own.name,
                key_window=key_window,
                request_life=request_life,
                conclusive_after=conclusive_after,
                timeout=timeout,
            )
            is_a_model = isinstance(own.returns, type) and issubclass(own.returns, BaseModel)
            if not is_a_model and own.returns not in (str, type(None)):
                raise DefinitionError(f"The receipt of {own.name} must be a Pydantic model, a str or None.")
            step = Effect[Any](
                **self._names(given, name, phase),
                traffic=Traffic(limits, calls=1 + look_first, bulk=bulk or 1),
                limiter=limiter,
                function=own,
                gives=own.returns,
                needs=authority,
                contract=contract,
                looks_first=look_first,
                wants_lookup=conclusive_after is not None or look_first,
            )
            return self._add(step)

        for function in misplaced:
            make(function)
        return make

    def approval(
        self,
        *misplaced: Callable[..., Any],
        within: timedelta = timedelta(days=7),
        roles: Sequence[str] = (Verb.APPROVE,),
        name: str | None = None,
        phase: str | None = None,
    ) -> Callable[[Callable[..., Review]], ApprovalStep]:
        """Decorates a function that says who must approve. It runs inside a commit, so it is sync and does no I/O."""
        if misplaced:
            raise DefinitionError(f"Write the decorator of {misplaced[0].__name__} with brackets: `approval()`.")

        def make(given: Callable[..., Review]) -> ApprovalStep:
            own = self._function(given)
            require_durations(own.name, within=within)
            if isinstance(roles, str):
                raise DefinitionError(f"Give the `roles` of {own.name} as a list: [{roles!r}].")
            if own.is_async:
                raise DefinitionError(
                    f"{own.name} must not be async. Do its I/O in a step, and take that step's result."
                )
            return self._add(
                ApprovalStep(**self._names(given, name, phase), function=own, within=within, roles=self._roles(*roles))
            )

        return make

    def input[M: BaseModel](
        self,
        name: str,
        model: type[M],
        *,
        within: timedelta,
        role: str = Verb.SUBMIT,
        webhook: Webhook[M] | None = None,
    ) -> Input[M]:
        """A step that waits for a message, from a caller with `role` or as a signed webhook."""
        if webhook and not self.key:
            raise DefinitionError(f"The webhook of {name} finds work by its key, so give {self.name} a `key`.")
        require_durations(name, within=within)
        self._roles(role)
        return self._add(
            Input(
                workflow=self.name,
                name=name,
                phase=name,
                model=model,
                gives=model,
                within=within,
                role=role,
                webhook=webhook,
            )
        )

    def children(
        self, of: Workflow[Any], *, name: str | None = None, phase: str | None = None
    ) -> Callable[[Callable[..., Any]], Step[bool]]:
        """Decorates a function that lists inputs for `of`. The step gives whether every one of them succeeded."""
        return lambda given: self._add(
            Children(**self._names(given, name, phase), function=self._function(given), of=of, branches_on=bool)
        )

    def submit(self, data: T, request: Submission) -> tuple[Work[T], Transition[T, None]]:
        """New work, and the transition to apply instead if its id is taken."""
        return submissions.submit(self, data, request)

    def validate(self) -> None:
        super().validate()
        for step in self.steps.values():
            if isinstance(step, Effect):
                if step.wants_lookup and not step.finder:
                    raise DefinitionError(
                        f"{step.name} relies on a lookup. Decorate one with `@{step.function.name}.lookup`."
                    )
                self.settings += step.finder.settings if step.finder else []

    def _function(self, given: Callable[..., Any]) -> Function:
        return self._accept(Function(self.name, given))

    def _accept(self, function: Function) -> Function:
        if not fits(self.input_type, function.takes):
            raise DefinitionError(f"{function.name} is given a {self.input_type.__name__} first. Annotate it so.")
        self.settings += [group for group in function.settings if group not in self.settings]
        return function

    def _roles(self, *verbs: str) -> tuple[str, ...]:
        for verb in verbs:
            require_name("a role", verb, r"[a-z][a-z0-9_]{0,29}", 30)
        self.roles += [role for verb in verbs if (role := f"{self.scenario}.{verb}") not in self.roles]
        return verbs

    def _authority(self, function: Callable[..., Any], needs: object) -> tuple[ApprovalStep, ...] | Allowed:
        approvals = tuple(needs) if isinstance(needs, Sequence) else (needs,)
        if isinstance(needs, Allowed) and needs.because.strip():
            return needs
        if not approvals or not all(
            isinstance(each, ApprovalStep) and each.workflow == self.name for each in approvals
        ):
            raise DefinitionError(
                f"The effect {function.__name__} doesn't say what authorises it. Give it `needs=` one or more of this"
                ' workflow\'s approvals, or `needs=Allowed("the rule that allows it")`.'
            )
        return approvals
