"""The entity that spaces out calls to a provider. It authorises nothing, and losing it loses no work."""

from typing import Any

from durabletask.entities import DurableEntity

from onceward.domain import pacing

PACER = "onceward_pacer"


class Pacer(DurableEntity):
    """One for each provider. An operation that is repeated only wastes a slot."""

    def reserve(self, request: dict[str, Any]) -> float:
        calendar, slot = pacing.reserve(self._calendar(), **request)
        self.set_state(calendar)
        return slot

    def confirm(self, request: dict[str, Any]) -> float:
        calendar, slot = pacing.confirm(self._calendar(), **request)
        self.set_state(calendar)
        return slot

    def pause(self, request: dict[str, float]) -> None:
        self.set_state(pacing.pause(self._calendar(), **request))

    def _calendar(self) -> pacing.Calendar:
        return self.get_state() or pacing.EMPTY
