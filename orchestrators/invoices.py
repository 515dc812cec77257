from activities.batches import admit_rows, cancel_rows, wait_for_rows
from activities.invoices import apply_rules, post_invoice, review
from onceward import Expired, Interrupted, Rejected, Run, Steps
from scenarios.invoices.batch import batches
from scenarios.invoices.flow import invoices
from scenarios.invoices.phases import BatchPhase, InvoicePhase
from scenarios.invoices.rules import Route


@invoices.orchestrator
def invoice(run: Run) -> Steps[str]:
    """A correction starts this over, and voids an open review."""
    route = yield from run.do(apply_rules)
    if route is Route.REJECT:
        return run.failed(InvoicePhase.REJECTED)
    if route is Route.REVIEW:
        try:
            yield from run.do(review)
        except Rejected:
            return run.failed(InvoicePhase.REJECTED)
        except Expired:
            return run.failed(InvoicePhase.EXPIRED)
    yield from run.do(post_invoice)
    return InvoicePhase.POSTED


@batches.orchestrator
def batch(run: Run) -> Steps[str]:
    try:
        yield from run.do(admit_rows)
        every_row_was_admitted = yield from run.do(wait_for_rows)
    except Interrupted:
        yield from run.do(cancel_rows)
        raise
    return BatchPhase.PROCESSED if every_row_was_admitted else run.failed(BatchPhase.PROCESSED)
