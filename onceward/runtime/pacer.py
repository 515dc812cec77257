"""The entity that spaces out calls to a provider. It authorises nothing, and losing it loses no work."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from durabletask.entities import DurableEntity

from onceward.domain import pacing
from onceward.domain.turns import Ticket, Turns

PACER = "onceward_pacer"


class Pacer(DurableEntity):
    """One for each provider. An operation that is repeated only wastes a slot."""

    def ask(self, request: dict[str, Any]) -> Ticket:
        with self._turns() as turns:
            return turns.ask(**request)

    def settle(self, request: dict[str, Any]) -> None:
        with self._turns() as turns:
            turns.settle(**request)

    def pause(self, request: dict[str, float]) -> None:
        with self._turns() as turns:
            turns.calendar = pacing.pause(turns.calendar, **request)

    @contextmanager
    def _turns(self) -> Iterator[Turns]:
        state: Any = self.get_state() or pacing.EMPTY.copy()
        turns = Turns(**state) if "calendar" in state else Turns(state)  # 0.2.0 stored only a calendar
        yield turns
        self.set_state(vars(turns))
