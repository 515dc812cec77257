"""The one way out of a virtual worker, where a simulation puts its faults."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import StrEnum

from onceward.runtime.services import Services, current_services


class Channel(StrEnum):
    LEDGER = "ledger"
    ENGINE = "engine"
    PROVIDER = "provider"


@dataclass(frozen=True)
class Call:
    channel: Channel
    place: str
    """What an outage takes down: the ledger, the engine, or one provider."""
    label: str
    writes: bool
    life: float = float("inf")
    """For how many seconds after it left it can still be acted on."""
    worker: Services | None = field(default_factory=current_services.get)


class NoReply(Exception):
    """The connection closed, before or after the call took effect."""


class Garbled(Exception):
    """The call took effect, and its reply can't be read."""


@dataclass(unsafe_hash=True)
class TurnedAway(Exception):
    status: int
    retry_after: int | None = None


class Wire:
    """It has no faults."""

    async def carry[R](self, call: Call, act: Callable[[], Awaitable[R]]) -> R:
        await asyncio.sleep(0.001)
        return await act()
