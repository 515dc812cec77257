from datetime import datetime

from onceward import Refused, Review
from onceward.lowlevel import APPROVAL, Finding, Json, Step, StepContext, Work, fold
from scenarios.invoices.flow import BILL, InvoiceData, invoices
from scenarios.invoices.phases import InvoicePhase as Phase
from scenarios.invoices.providers import books, rules
from scenarios.invoices.rules import Route

invoices.requires(rules)


@invoices.rule
def apply_rules(work: Work[InvoiceData], now: datetime) -> Route:
    data = work.data
    # The books get the name as it is spelt in the settings. Any other spelling could become a new contact.
    data.invoice.supplier = rules().suppliers.get(fold(data.invoice.supplier), data.invoice.supplier)
    route, reasons = rules().route(data.invoice, now.date())
    if work.approvals and route is not Route.REJECT:
        # Otherwise a rejection could be undone by sending a smaller amount.
        route, reasons = Route.REVIEW, [*reasons, "An earlier version went to review and was not posted."]
        reasons += [f"This one differs in {' and '.join(data.changed)}."] * bool(data.changed)
    data.reasons, work.run.pace = reasons, rules().pace
    if route is not Route.REVIEW:
        work.facts = {"decision": "rules", "note": " ".join(reasons) or None}
    return route


@invoices.approval(phase=Phase.IN_REVIEW)
def review(data: InvoiceData) -> Review:
    return Review(subject=data.invoice.as_json(), reasons=data.reasons, within=rules().review_period)


def _bill(data: InvoiceData) -> Json:
    return books().bill(rules().as_booked(data.invoice))


@invoices.activity(Phase.APPROVED, calls=3, effect=BILL)
async def post_invoice(ctx: StepContext[InvoiceData]) -> None:
    def follow(work: Work[InvoiceData], _now: datetime) -> None:
        receipt = work.effects[BILL].receipt or {}
        work.data.bill_id = receipt.get("id")
        work.conclude(None if receipt else Refused, note=receipt.get("note"))

    data = ctx.work.data
    authority = APPROVAL if data.reasons or ctx.work.approvals else "rules"
    await ctx.perform(BILL, books(), request=_bill(data), authority=authority, then=follow)


@invoices.afterwards(calls=1)
async def remove_stray_drafts(ctx: StepContext[InvoiceData]) -> None:
    await ctx.remove_drafts(BILL, books(), request=_bill(ctx.work.data))


@invoices.witness
async def find_bill(work: Work[InvoiceData], name: str, request: Json) -> Finding:
    return await books().look_up(work.effects[name].key, request)


@invoices.check("accounting")
async def ping_the_books() -> None:
    await books().ping()


@invoices.upgrade
def route_taken(work: Work[InvoiceData]) -> dict[Step[Route], Route]:
    return {apply_rules: Route.REVIEW if work.approvals else Route.POST}
