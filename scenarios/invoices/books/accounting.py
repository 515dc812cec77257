"""The port for accounting systems."""

from typing import Protocol

from onceward import Pace
from onceward.lowlevel import Json, TwoStepTarget
from scenarios.invoices.invoice import Invoice


class Accounting(TwoStepTarget, Protocol):
    """Makes a draft, then posts it as a bill. The receipt's `id` is the bill's."""

    @property
    def pace(self) -> Pace | None: ...

    async def ping(self) -> None:
        """Reads something, or raises `Unanswered`."""
        ...

    def bill(self, invoice: Invoice) -> Json:
        """The request that the journal freezes."""
        ...


def work_of(key: str) -> str:
    """What all keys of one invoice start with. A ledger that was restored may have given its bill another."""
    return key.rpartition("-")[0] + "-"
