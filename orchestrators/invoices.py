import azure.durable_functions as df

from onceward.domain.invoices.flow import ENDS
from onceward.domain.phases import BatchPhase, InvoicePhase
from orchestrators.steps import Run, Steps, orchestration

blueprint = df.Blueprint()


@orchestration(blueprint)
def invoice(run: Run) -> Steps:
    """The rules were applied at admission, so an invoice starts in review or approved."""
    while run.at(InvoicePhase.IN_REVIEW):
        yield from run.do("read_invoice_decision")
    while run.at(InvoicePhase.APPROVED):
        yield from run.do("post_invoice", calls=3)
    while run.at(*ENDS):  # only after a request for a draft got no answer
        yield from run.do("remove_stray_drafts", calls=1)


@orchestration(blueprint)
def batch(run: Run) -> Steps:
    """Each slice queues behind the invoices of the last, so a batch never runs far ahead of the workers."""
    while run.at(BatchPhase.ADMITTING):
        yield from run.do("admit_batch_rows")
        run.start_children("invoice")
    while run.at(BatchPhase.POSTING):
        yield from run.do("check_batch")
