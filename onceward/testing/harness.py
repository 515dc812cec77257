"""What a test holds: an app in virtual time, and ways to make things go wrong."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, Self
from unittest.mock import patch

from pydantic import BaseModel

from onceward.domain.base import Json
from onceward.domain.effects import Refused, Unknown
from onceward.local.client import Client
from onceward.local.kits import Kit
from onceward.local.remote import Sandbox
from onceward.local.sandbox.settings import app_settings
from onceward.runtime.definition import Definition
from onceward.runtime.effect import Effect
from onceward.runtime.parameters import Function
from onceward.runtime.registry import Registry
from onceward.runtime.step import Step
from onceward.runtime.workflow import Workflow
from onceward.testing.clock import START
from onceward.testing.handle import Handle, body_of
from onceward.testing.interception import StepWithFunction, intercept
from onceward.testing.made_up import made_up_settings
from onceward.testing.pretence import Pretence
from onceward.testing.stack import VirtualStack

type StepOrLookup = Step[Any] | Callable[..., Any]
type Around = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]

_A_MOMENT = 0.9
"""Enough for all that needs no timer, and less than any wait before a retry."""


class Harness:
    """Use it in a `with`, or through the fixture `harness`. Nothing moves but while one of its methods runs."""

    def __init__(
        self,
        *workflows: Definition[Any],
        kits: Sequence[Kit] = (),
        settings: Mapping[str, str] = {},
        start_at: datetime = START,
    ) -> None:
        mounted = list(Registry(workflows).workflows.values())
        groups = (group for workflow in mounted if isinstance(workflow, Workflow) for group in workflow.settings)
        missing = made_up_settings(groups, app_settings("", kits) | dict(settings))
        self._stack = VirtualStack(mounted, kits, missing | dict(settings), start_at)
        self._pretences: list[Callable[[], AbstractContextManager[object]]] = []
        self._faults: list[Callable[[], AbstractContextManager[object]]] = []
        self._patches = ExitStack()

    def __enter__(self) -> Self:
        self._stack.__enter__()
        self._pretence = Pretence(self._stack.world, self._stack.wire)
        return self

    def __exit__(self, *_: object) -> None:
        with self._patches:
            self._stack.__exit__()

    @property
    def now(self) -> datetime:
        return datetime.now(UTC)

    @property
    def sandbox(self) -> Sandbox:
        """The kits' twins: their log, state, knobs and faults."""
        return self._stack.sandbox

    @property
    def events(self) -> list[str]:
        """What the providers have recorded, in order, without notifications."""
        return [entry["event"] for entry in self._stack.world.log if entry["event"] != "notification"]

    def client(self, user: str, *roles: str) -> Client:
        """With no role named, it has them all."""
        return self._stack.client(user, *(roles or self._stack.registry.roles))

    def start(
        self, workflow: Definition[Any], given: BaseModel | Json, *, by: str = "requester", key: str | None = None
    ) -> Handle:
        """Calls the workflow's starter. `key` is the idempotency key."""
        started = self.client(by).start(workflow.scenario, body_of(given), key or str(uuid.uuid4()))
        self._settle()
        return self.work(started["workId"], by)

    def work(self, work_id: str, requester: str = "requester") -> Handle:
        return Handle(work_id, requester, self.client, self._settle)

    def wait(self, *, days: float = 0, hours: float = 0, minutes: float = 0, seconds: float = 0) -> None:
        self._stack.pass_time(timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds).total_seconds())
        self._settle()

    def configure(self, **settings: str) -> None:
        """Restarts the worker with these app settings."""
        self._stack.restart_host({**self._stack.overrides, **settings})

    def pretend(self, step: Step[Any], result: object = None) -> None:
        """Its function is not called. It gives `result`, or something of its type; an effect is among the `events`."""
        self._pretences.append(partial(self._pretence.of, [step], None if result is None else lambda: result))
        self._patch()

    def lose_reply(self, step: StepOrLookup, times: int = 1) -> None:
        """Its function runs, and its answer never comes back."""

        async def lose(proceed: Callable[[], Awaitable[Any]]) -> None:
            await proceed()
            raise Unknown("The reply was lost.")

        self._spoil(step, lose, times)

    def fail(self, step: StepOrLookup, error: Exception | None = None, times: int = 1) -> None:
        """Its function is not called, and seems to raise `error`. The default is a refusal."""

        async def raise_it(_: object) -> None:
            raise error or Refused("The test refuses.")

        self._spoil(step, raise_it, times)

    def crash(self, *, before: Step[Any] | None = None, after: Step[Any] | None = None, times: int = 1) -> None:
        """Kills the worker just before the step's function is called, or just after it has returned."""

        async def die(proceed: Callable[[], Awaitable[Any]], *, late: bool) -> None:
            if late:
                await proceed()
            self._stack.kill_worker()
            raise asyncio.CancelledError

        for step, late in ((before, False), (after, True)):
            if step:
                self._spoil(step, partial(die, late=late), times)

    def lose_task_hub(self) -> None:
        self._stack.lose_task_hub()

    def _settle(self) -> None:
        self._stack.pass_time(_A_MOMENT)

    def _spoil(self, step: StepOrLookup, around: Around, times: int) -> None:
        left = iter(range(times))

        async def call(proceed: Callable[[], Awaitable[Any]]) -> Any:
            return await (proceed() if next(left, None) is None else around(proceed))

        def wrap(activity: Step[Any]) -> AbstractContextManager[object]:
            run = activity.run
            return patch.object(activity, "run", lambda ctx, key: call(partial(run, ctx, key)))

        if isinstance(step, Step) and not isinstance(step, StepWithFunction):
            self._faults.append(partial(wrap, step))
        else:
            function = step.function if isinstance(step, StepWithFunction) else self._lookup(step)
            self._faults.append(partial(intercept, function, lambda _work, _key, proceed: call(proceed)))
        self._patch()

    def _lookup(self, function: object) -> Function:
        steps = (step for workflow in self._stack.workflows for step in workflow.steps.values())
        for finder in (step.finder for step in steps if isinstance(step, Effect)):
            if finder and finder.wraps(function):
                return finder
        raise TypeError(f"{function!r} is neither a step nor a lookup of this app.")

    def _patch(self) -> None:
        """A fault lies outside a pretence, and an earlier fault outside a later one."""
        self._patches.close()
        for make in (*self._pretences, *reversed(self._faults)):
            self._patches.enter_context(make())
