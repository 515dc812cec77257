from datetime import datetime, timedelta

from onceward import Refused, Rejected, Review
from onceward.lowlevel import APPROVAL, Doubt, Finding, Json, StepContext, Traffic, Work, attention, utcnow
from scenarios.invoices import directory
from scenarios.invoices.booking import Bill
from scenarios.invoices.flow import ATTACHMENT, BILL, InvoiceData, invoices
from scenarios.invoices.phases import InvoicePhase as Phase
from scenarios.invoices.providers import books, pace, rules
from scenarios.invoices.rules import BLOCKED, Route, Screening
from scenarios.invoices.settings import InvoiceSettings
from scenarios.invoices.sources import Attaching, request_to_attach
from scenarios.invoices.taxes import in_words

ADD_SUPPLIER = "add_supplier"
SCREENING_LASTS = timedelta(minutes=1)

invoices.requires(rules)


def screening_of(data: InvoiceData) -> Screening:
    return data.screening or rules().by_the_settings(data.invoice)


@invoices.rule
def apply_rules(work: Work[InvoiceData], now: datetime) -> Route:
    data, found = work.data, screening_of(work.data)
    if data.reversal:
        return Route.POST
    if found.supplier:  # any other spelling could become a new contact in the books
        data.invoice.supplier = found.supplier.name
    route, reasons = rules().route(data.invoice, now.date(), found)
    if (work.approvals or data.is_reconsidered) and route is not Route.REJECT:
        # Otherwise a rejection could be undone by sending a smaller amount.
        earlier = "An earlier version went to review and was not posted."
        route, reasons = Route.REVIEW, [*reasons, "It was sent for review again." if data.is_reconsidered else earlier]
        reasons += [f"This one differs in {' and '.join(data.changed)}."] * bool(data.changed)
    data.reasons = reasons
    if route is not Route.REVIEW:
        work.facts = {"decision": "rules", "note": " ".join(reasons) or None}
    return route


@invoices.approval(phase=Phase.IN_REVIEW)
def review(data: InvoiceData) -> Review:
    found = screening_of(data)
    return Review(
        subject=data.invoice.as_json(),
        reasons=data.reasons,
        within=rules().review_period,
        people=rules().approvers(data.invoice, found),
        options={} if found.supplier else {ADD_SUPPLIER: "Add this supplier, with these details, to the known ones"},
    )


def _bill(data: InvoiceData) -> Bill:
    found = screening_of(data)
    return rules().bill(data.invoice, found.supplier, [*found.alike, *data.replaces])


def _request(data: InvoiceData) -> Json:
    return data.reversal or books().request_for(_bill(data))


@invoices.activity(Phase.APPROVED, traffic=Traffic(pace, calls=3, bulk=50), effect=BILL)
async def post_invoice(ctx: StepContext[InvoiceData]) -> None:
    def follow(work: Work[InvoiceData], _now: datetime) -> None:
        receipt = work.effects[BILL].receipt or {}
        work.data.bill_id = receipt.get("id")
        if receipt and work.progress:
            work.progress.interruption = None  # it came too late
        work.conclude(None if receipt else Refused, note=receipt.get("note"))

    data = ctx.work.data
    if BILL in ctx.work.effects or data.reversal or await _may_be_posted(ctx):
        authority = "a correction" if data.reversal else APPROVAL if data.reasons or ctx.work.approvals else "rules"
        await ctx.perform(BILL, books(), request=_request(data), authority=authority, then=follow)


async def _may_be_posted(ctx: StepContext[InvoiceData]) -> bool:
    """If not, the step has ended or the work has stopped."""
    data, name = ctx.work.data, ctx.work.data.invoice.supplier
    has_queued = not data.replaces and utcnow() > ctx.work.entered_at + SCREENING_LASTS
    if has_queued and rules().is_blocked(name, await directory.find(name)):
        await ctx.change(lambda work, _: work.conclude(Rejected, note=BLOCKED))
    elif not data.invoice.total:
        await ctx.change(lambda work, _: work.conclude(note="Nothing is left to pay, so there is no bill."))
    elif not rules().taxes.otherwise and (unmapped := rules().unmapped(_bill(data))):
        await ctx.change(lambda work, now: _ask_for_a_tax_type(work, now, unmapped))
    else:
        return True
    return False


def _ask_for_a_tax_type(work: Work[InvoiceData], now: datetime, unmapped: list[str]) -> None:
    known = f"No tax type is set for {', or for '.join(map(in_words, unmapped))}. Nothing has been sent."
    check = "Add it to ONCEWARD_XERO_TAX_TYPES or ONCEWARD_TRYTON_TAXES, and retry."
    attention.open(work, now, Doubt.INTERVENTION, "tax_not_mapped", known=known, check=check)
    work.resume_at(None)


@invoices.rule
def has_a_file_to_attach(work: Work[InvoiceData], _now: datetime) -> bool:
    own, most = work.data.own_file, books().attachments.max_bytes
    if not (own and work.data.bill_id and InvoiceSettings.get().attach_sources):
        return False
    if own.length > most:
        work.facts |= {"note": f"The file is not attached, since the books take at most {most:,} bytes."}
    return own.length <= most


@invoices.activity(Phase.APPROVED, traffic=Traffic(pace), effect=ATTACHMENT)
async def attach_file(ctx: StepContext[InvoiceData]) -> None:
    def follow(work: Work[InvoiceData], _now: datetime) -> None:
        work.conclude(None if work.effects[ATTACHMENT].receipt else Refused)

    request = request_to_attach(ctx.work.data)
    await ctx.perform(ATTACHMENT, Attaching(books().attachments), request=request, authority="its bill", then=follow)


@invoices.afterwards(traffic=Traffic(pace))
async def remove_stray_drafts(ctx: StepContext[InvoiceData]) -> None:
    await ctx.remove_drafts(BILL, books(), request=_request(ctx.work.data))


@invoices.witness
async def ask_the_books(work: Work[InvoiceData], name: str, request: Json) -> Finding:
    target = Attaching(books().attachments) if name == ATTACHMENT else books()
    return await target.look_up(work.effects[name].key, request)


@invoices.check("accounting")
async def ping_the_books() -> None:
    await books().ping()
