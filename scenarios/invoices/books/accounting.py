"""The port for accounting systems."""

from collections.abc import Sequence
from datetime import date
from typing import Protocol

from onceward.lowlevel import Answer, Contract, Finding, Json, TwoStepTarget
from scenarios.invoices.booking import Bill
from scenarios.invoices.taxes import Taxes


class Attachments(Protocol):
    """A request has the `billId`, whether that `isCredit`, and the file's `name`. The receipt's `id` is the file's."""

    @property
    def contract(self) -> Contract: ...

    @property
    def max_bytes(self) -> int: ...

    async def attach(self, request: Json, content: bytes) -> Answer: ...

    async def find(self, request: Json) -> Finding: ...


class Accounting(TwoStepTarget, Protocol):
    """Makes a draft, then posts it as a bill or a credit note. The receipt's `id` is the bill's."""

    @property
    def slice_rows(self) -> int:
        """How many of a batch's invoices are posted at a time."""
        ...

    @property
    def taxes(self) -> Taxes: ...

    @property
    def attachments(self) -> Attachments: ...

    async def ping(self) -> None:
        """Reads something, or raises `Unanswered`."""
        ...

    def request_for(self, bill: Bill) -> Json:
        """The request that the journal freezes."""
        ...

    def reversal_of(self, request: Json, number: str, day: date, beside: Sequence[str]) -> Json:
        """The request that offsets, line by line, what another posted: a credit note for a bill, or the reverse."""
        ...

    async def stands(self, bill_id: str) -> bool:
        """False if someone has voided it."""
        ...


def work_of(key: str) -> str:
    """What all keys of one invoice start with. A ledger that was restored may have given its bill another."""
    return key.rpartition("-")[0] + "-"
