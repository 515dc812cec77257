from functools import partial

from activities.invoices import ADD_SUPPLIER, screening_of
from onceward import Failed, Rejected, Review
from onceward.lowlevel import Json, StepContext, Work
from scenarios.invoices import directory
from scenarios.invoices.flow import InvoiceData, invoices
from scenarios.invoices.phases import InvoicePhase
from scenarios.invoices.providers import rules
from scenarios.invoices.rules import BLOCKED
from scenarios.invoices.supplier import MAX_ACCOUNTS, Supplier
from scenarios.invoices.supplier_changes import SAVING, SupplierChange, supplier_changes


@invoices.activity(InvoicePhase.APPROVED)
async def update_supplier(ctx: StepContext[InvoiceData]) -> None:
    """The record takes on what the approvers accepted. It may have been blocked during the review."""
    name = ctx.work.data.invoice.supplier
    supplier = await directory.find(name)
    if rules().is_blocked(name, supplier):
        await ctx.change(lambda work, _: work.conclude(Rejected, note=BLOCKED))
        return
    if (add := ctx.work.approvals[-1].chose(ADD_SUPPLIER)) or supplier:
        await directory.change(supplier.name if supplier else name, partial(_accepted, ctx.work, add), add=add)
    await ctx.change(lambda work, _: work.conclude())


def _accepted(work: Work[InvoiceData], add: bool, supplier: Supplier | None) -> Json:
    """Only what the approvers were shown as news, beside the record as it still is."""
    invoice, shown = work.data.invoice, screening_of(work.data).supplier
    if supplier is None:
        shown = supplier = Supplier(name=invoice.supplier)
    elif shown is None:
        return {}
    fields: Json = {"name": supplier.name} if add else {}
    if invoice.vat_id and invoice.vat_id != shown.vat_id == supplier.vat_id:
        fields["vatId"] = invoice.vat_id
    if (accounts := shown.other_accounts(invoice)) and shown.bank_accounts == supplier.bank_accounts:
        fields["bankAccounts"] = [*supplier.bank_accounts, *accounts][-MAX_ACCOUNTS:]
    return fields


@supplier_changes.approval(phase=InvoicePhase.IN_REVIEW)
def review_change(change: SupplierChange) -> Review:
    before, after = change.before.as_json() if change.before else {}, change.after.as_json()
    changed = [name for name in after | before if before.get(name) != after.get(name)]
    return Review(
        subject={"before": before, "after": after},
        reasons=[f"It changes: {', '.join(changed) or 'nothing'}." if change.before else "It adds a supplier."],
        within=rules().review_period,
        people=0 if change.only_blocks else 1,
    )


@supplier_changes.activity(SAVING)
async def save(ctx: StepContext[SupplierChange]) -> None:
    """An approval is of a change to the record as it was shown. Blocking needs none, and so always applies."""
    change = ctx.work.data

    def fields(now: Supplier | None) -> Json:
        if change.only_blocks:
            return {"blocked": True}
        return change.fields if now == change.before else {}

    saved = await directory.change(change.after.name, fields, add=change.before is None)
    if change.only_blocks or saved == change.applied_to(saved):
        await ctx.change(lambda work, _: work.conclude())
    else:
        await ctx.change(lambda work, _: work.conclude(Failed, note="The record has changed since. Ask again."))
