"""An invoice's record, and its workflow."""

from datetime import datetime

from onceward import Workflow
from onceward.lowlevel import Conflict, Interruption, Json, Watermark, Work, optional
from scenarios.invoices.rules import Screening
from scenarios.invoices.settings import InvoiceSettings
from scenarios.invoices.versions import Version

BILL, ATTACHMENT = "bill", "attachment"


class InvoiceData(Version):
    screening: Screening | None = optional(None)
    """None for a reversal, and in what 0.2.0 stored."""
    reasons: list[str] = []
    changed: list[str] = optional([])
    """In what it differs from the version before."""
    is_reconsidered: bool = optional(False)
    earlier_inputs: list[str] = []
    bill_id: str | None = None
    replaces: list[str] = optional([])
    """Of a correction: the ids of the work that it takes the place of."""
    left_to_a_person: dict[str, datetime] = optional({})
    """Those that a person was asked to offset, and when."""
    replaced_by: str | None = optional(None)
    reversal: Json | None = optional(None)
    """Where this work offsets a bill that has been corrected: the request that does so."""


invoices = Workflow("invoice", InvoiceData, starter=False, routes="scenarios.invoices.routes")


@invoices.on_cancel
def refuse_what_is_too_late(work: Work[InvoiceData], _now: datetime, _interruption: Interruption) -> bool:
    if not work.finished_at and work.has(BILL, Watermark.SENT):
        raise Conflict("This invoice is in the books already. Send a credit note or a correction.")
    if not work.finished_at and work.data.reversal:
        raise Conflict("This offsets a corrected bill, which would otherwise stand beside its correction.")
    return False


@invoices.keeps
def source_file(data: Json) -> list[str]:
    """Of an invoice or a batch."""
    return [data["document"]] if data.get("document") and InvoiceSettings.get().keep_sources else []
