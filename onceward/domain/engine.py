"""What the ledger needs from the Durable engine."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from onceward.domain.checkpoint import Checkpoint


@dataclass(frozen=True)
class LiveRun:
    moved_at: datetime
    """When the engine last gave it a turn or, if later, the end of its wait for a provider's rate limit."""


class Engine(Protocol):
    """Each call raises `Unavailable` if the engine doesn't answer."""

    async def start(self, orchestrator: str, step: Checkpoint) -> None: ...

    async def hint(self, instance: str) -> bool:
        """False if the run is missing or has ended. True proves nothing."""
        ...

    async def find(self, instance: str) -> LiveRun | None: ...

    async def is_idle(self) -> bool:
        """Whether a new run gets through at once, which it doesn't behind a backlog."""
        ...
