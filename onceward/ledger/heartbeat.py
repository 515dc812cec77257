"""What the last sweep found, for health checks."""

from dataclasses import dataclass
from datetime import datetime

from onceward.ledger import keys, table
from onceward.ledger.records import Ledger

_PLACE = (keys.SHARDS[0], "sweeper")


@dataclass(frozen=True)
class Heartbeat:
    at: datetime
    failing: int
    """Work that is due, and that the sweeper could not read or move."""
    example: str


async def write(ledger: Ledger, beat: Heartbeat) -> None:
    row = table.row(*_PLACE, beat.at.isoformat()) | {"Failing": beat.failing, "Example": beat.example}
    await ledger.table.commit(table.put(row))


async def read(ledger: Ledger) -> Heartbeat | None:
    if (row := await ledger.table.get(*_PLACE)) is None:
        return None
    return Heartbeat(datetime.fromisoformat(table.text_of(row)), row.get("Failing", 0), row.get("Example", ""))
