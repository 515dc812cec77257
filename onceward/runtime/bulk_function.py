"""An effect's function that takes many inputs at once, called as if it took one."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from types import UnionType
from typing import Any, get_args, get_origin

from onceward.bulk.groups import Groups
from onceward.domain.effects import Contract, NotTaken, Refused, Unknown
from onceward.domain.work import Work
from onceward.runtime.errors import DefinitionError
from onceward.runtime.limiter import Limiter
from onceward.runtime.parameters import Function, hints_of
from onceward.runtime.services import per_worker

_SETBACKS = (Refused, NotTaken, Unknown)


@dataclass(frozen=True)
class _Item:
    key: str
    data: object
    settings: dict[str, object]


class BulkFunction(Function):
    """It takes `dict[str, INPUT]` by key, and gives `dict[str, RECEIPT | Refused]`."""

    def __init__(
        self,
        workflow: str,
        function: Callable[..., Any],
        *,
        most: int,
        contract: Callable[[], Contract],
        limiter: Callable[[], Limiter],
    ) -> None:
        hints = list(hints_of(function).values())
        if not hints or not all(
            get_origin(each) is dict and get_args(each)[0] is str for each in (hints[0], hints[-1])
        ):
            shape = "it takes a dict[str, INPUT] by key, and gives a dict[str, RECEIPT | Refused]"
            raise DefinitionError(f"{function.__name__} is a bulk effect, so {shape}.")
        super().__init__(workflow, function)
        if not isinstance(most, int) or most < 2:
            raise DefinitionError(f"The `bulk` of {self.name} is the most items in one call, and so at least 2.")
        if len(self._sources) > len(self.settings):
            raise DefinitionError(
                f"{self.name} is called for many pieces of work, so it can take only settings besides."
            )
        self.takes, self.returns = get_args(self.takes)[1], _receipt_in(get_args(self.returns)[1])
        self._most, self._contract, self._limiter = most, contract, limiter
        self._groups = per_worker(self._make_groups)

    async def call(self, work: Work[Any], arguments: dict[str, object], *key: str) -> Any:
        answer = await self._groups()(_Item("".join(key), work.data.model_copy(deep=True), arguments))
        if isinstance(answer, BaseException):
            raise answer if isinstance(answer, _SETBACKS) else Unknown(f"Its answer was a {type(answer).__name__}.")
        return answer

    def _make_groups(self) -> Groups[_Item, object]:
        """While a call is under way, the items that come gather for the next."""
        timeout, idle = self._contract().timeout, asyncio.Event()
        idle.set()

        async def has_room() -> None:
            await idle.wait()
            await self._limiter().has_room()

        async def send(items: list[_Item]) -> list[object]:
            idle.clear()
            try:
                async with self._limiter().turn(timeout / 4):
                    answers = await self._invoke({item.key: item.data for item in items}, **items[0].settings)
            finally:
                idle.set()
            return [answers.get(item.key, Unknown("The reply says nothing of this item.")) for item in items]

        return Groups(send, self._most, has_room, patience=timeout / 8)


def _receipt_in(answer: Any) -> Any:
    choices = get_args(answer) if isinstance(answer, UnionType) else (answer,)
    receipts = [each for each in choices if each not in _SETBACKS]
    return (receipts[0] or type(None)) if len(receipts) == 1 else answer
