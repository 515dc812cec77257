"""Providers that exist only as their effect's declaration, and do the worst that it allows."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from onceward.domain.effects import Contract, NotTaken, Refused, Unknown
from onceward.domain.journal import name_in
from onceward.domain.outcomes import Failed
from onceward.domain.work import Work
from onceward.local.sandbox.world import World
from onceward.runtime.children import Children
from onceward.runtime.effect import Effect
from onceward.runtime.parameters import as_json
from onceward.runtime.step import Step
from onceward.testing.interception import Proceed, StepWithFunction, intercept
from onceward.testing.made_up import made_up
from onceward.testing.wire import Call, Channel, Garbled, NoReply, TurnedAway, Wire

REFUSAL = "The provider refused."


@dataclass(frozen=True)
class _Taken:
    """A request that the provider has answered."""

    key: str
    purpose: str
    at: float
    answer: object


def purpose_of(work: Work[Any], name: str) -> str:
    """What must happen only once, under whichever key."""
    return f"{name} of {work.id}" + (f" in round {work.round}" if work.round else "")


class Pretence:
    """Each effect is logged under its step's name. No function of the author's is called."""

    def __init__(self, world: World, wire: Wire, setbacks: float = 0) -> None:
        """`setbacks` is the share of requests that are refused, and of steps that fail."""
        self._world, self._wire, self._setbacks = world, wire, setbacks
        self._taken: list[_Taken] = []

    @contextmanager
    def of(self, steps: Iterable[Step[Any]], result: Callable[[], object] | None = None) -> Iterator[None]:
        with ExitStack() as patches:
            for step in steps:
                for each in self._interceptions(step, result):
                    patches.enter_context(each)
            yield

    def _interceptions(
        self, step: Step[Any], result: Callable[[], object] | None
    ) -> Iterator[AbstractContextManager[object]]:
        if isinstance(step, StepWithFunction):
            kind = list[step.of.input_type] if isinstance(step, Children) else step.function.returns  # type: ignore[name-defined]
            as_json(
                kind, result() if result else made_up(kind, seed=1)
            )  # later, a failure would pass for the provider's
            handler = self._send if isinstance(step, Effect) else self._read
            yield intercept(step.function, partial(handler, step, result or partial(made_up, kind)))
        if isinstance(step, Effect) and step.finder:
            yield intercept(step.finder, partial(self._look_up, step))

    async def _read(
        self, step: Step[Any], result: Callable[[], object], _work: Work[Any], _key: str, _: Proceed
    ) -> Any:
        async def answer() -> object:
            return Failed("The step failed.") if random.random() < self._setbacks else result()

        return await self._carry(Call(Channel.PROVIDER, step.name, f"the step {step.name}", writes=False), answer)

    async def _send(self, step: Any, result: Callable[[], object], work: Work[Any], key: str, _: Proceed) -> Any:
        contract, purpose = step.contract(), _purpose(work, step, key)

        async def act() -> object:
            if earlier := next((each for each in self._taken if _absorbs(each, key, purpose, contract)), None):
                return earlier.answer
            answer = Refused(REFUSAL) if random.random() < self._setbacks else result()
            self._taken.append(_Taken(key, purpose, time.monotonic(), answer))
            if not isinstance(answer, Exception):
                receipt = as_json(step.function.returns, answer)
                self._world.record(step.name, workId=work.id, key=key, purpose=purpose, receipt=receipt)
            return answer

        call = Call(Channel.PROVIDER, step.name, f"the effect {step.name}", writes=True, life=_life(contract))
        return await self._carry(call, act)

    async def _look_up(self, step: Effect[Any], work: Work[Any], key: str, _: Proceed) -> Any:
        """One that is declared to look first must find the effect under any key."""
        purpose = _purpose(work, step, key) if step.contract().looks_first else None

        async def find() -> object:
            done = (each for each in self._taken if not isinstance(each.answer, Exception))
            return next((each.answer or True for each in done if key == each.key or purpose == each.purpose), None)

        return await self._carry(Call(Channel.PROVIDER, step.name, f"the lookup of {step.name}", writes=False), find)

    async def _carry(self, call: Call, act: Callable[[], Awaitable[object]]) -> Any:
        loop = asyncio.get_running_loop()
        root = loop.root.copy()  # type: ignore[attr-defined]  # so that a request outlives its sender
        request = loop.create_task(self._wire.carry(call, act), context=root)
        request.add_done_callback(lambda _: request.cancelled() or request.exception())
        try:
            await asyncio.wait([request])
            answer = request.result()
        except TurnedAway as refusal:
            pause = timedelta(seconds=refusal.retry_after or 0)
            raise (NotTaken("HTTP 429.", pause) if pause else Unknown(f"HTTP {refusal.status}.")) from None
        except NoReply, Garbled:
            raise Unknown("No reply that could be read.") from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _purpose(work: Work[Any], step: Step[Any], key: str) -> str:
    return purpose_of(work, name_in(key, work.id) or step.name)


def _absorbs(earlier: _Taken, key: str, purpose: str, contract: Contract) -> bool:
    if contract.fenced and earlier.purpose == purpose:
        return earlier.key == key or not isinstance(earlier.answer, Exception)
    return earlier.key == key and time.monotonic() < earlier.at + contract.key_window.total_seconds()


def _life(contract: Contract) -> float:
    limits = [contract.request_life] if contract.key_window else []
    limits += [] if contract.conclusive_after is None else [contract.conclusive_after]
    return min((limit.total_seconds() for limit in limits), default=float("inf"))
