from typing import Any

import azure.durable_functions as df
from durabletask.entities import DurableEntity

from onceward.domain import pacing

blueprint = df.Blueprint()


@blueprint.entity_trigger(context_name="context", entity_name="pacer")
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
