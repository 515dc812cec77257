from typing import Any

from activities.batches import admit_rows, cancel_rows, wait_for_rows
from activities.corrections import is_a_correction, offset_originals
from activities.invoices import apply_rules, attach_file, has_a_file_to_attach, post_invoice, review
from activities.suppliers import review_change, save, update_supplier
from onceward import Expired, Interrupted, Rejected, Run, Steps
from onceward.lowlevel import Result, Step, Work
from scenarios.invoices.batch import batches
from scenarios.invoices.flow import InvoiceData, invoices
from scenarios.invoices.phases import BatchPhase, InvoicePhase
from scenarios.invoices.rules import Route
from scenarios.invoices.supplier_changes import supplier_changes


@invoices.orchestrator
def invoice(run: Run) -> Steps[str]:
    """A new version starts this over, and voids an open review."""
    route = yield from run.do(apply_rules)
    if route is Route.REJECT:
        return run.failed(InvoicePhase.REJECTED)
    try:
        if route is Route.REVIEW:
            yield from run.do(review)
            yield from run.do(update_supplier)
            if (yield from run.do(is_a_correction)):
                yield from run.do(offset_originals)
        yield from run.do(post_invoice)
    except Rejected:
        return run.failed(InvoicePhase.REJECTED)
    except Expired:
        return run.failed(InvoicePhase.EXPIRED)
    if (yield from run.do(has_a_file_to_attach)):
        yield from run.do(attach_file)
    return InvoicePhase.POSTED


@invoices.upgrade
def branches_taken(work: Work[InvoiceData]) -> dict[Step[Any], Result]:
    """What 0.2.0 approved goes on to be posted, and may be on its way already."""
    if not work.approvals:
        return {apply_rules: Route.POST}
    is_approved = work.phase == InvoicePhase.APPROVED
    return {apply_rules: Route.REVIEW} | ({update_supplier: None, is_a_correction: False} if is_approved else {})


@supplier_changes.orchestrator
def supplier_change(run: Run) -> Steps[str]:
    yield from run.do(review_change)
    yield from run.do(save)
    return "saved"


@batches.orchestrator
def batch(run: Run) -> Steps[str]:
    try:
        yield from run.do(admit_rows)
        every_row_was_admitted = yield from run.do(wait_for_rows)
    except Interrupted:
        yield from run.do(cancel_rows)
        raise
    return BatchPhase.PROCESSED if every_row_was_admitted else run.failed(BatchPhase.PROCESSED)
