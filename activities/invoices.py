from functools import partial

import azure.durable_functions as df

from activities.step import step
from onceward.domain import approvals
from onceward.domain.invoices import flow
from onceward.domain.invoices.flow import INVOICE, InvoiceData
from onceward.domain.phases import InvoicePhase as Phase
from onceward.ledger.turn import Turn
from onceward.services import Services

blueprint = df.Blueprint()


@step(blueprint, INVOICE, Phase.IN_REVIEW)
async def read_invoice_decision(turn: Turn[InvoiceData], _: Services) -> None:
    await turn.change(partial(approvals.follow, approved=Phase.APPROVED))


@step(blueprint, INVOICE, Phase.APPROVED)
async def post_invoice(turn: Turn[InvoiceData], app: Services) -> None:
    bill = app.accounting.bill(turn.work.data.invoice)
    await turn.perform(
        flow.BILL, app.accounting, request=bill, authority=flow.authority(turn.work), then=flow.follow_posting
    )


@step(blueprint, INVOICE, *flow.ENDS)
async def remove_stray_drafts(turn: Turn[InvoiceData], app: Services) -> None:
    await turn.remove_drafts(flow.BILL, app.accounting, request=app.accounting.bill(turn.work.data.invoice))
