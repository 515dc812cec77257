"""A change to a supplier's record, which takes a second person."""

from datetime import datetime

from onceward import Model, Workflow
from onceward.lowlevel import STORED, Conflict, Interruption, Json, Work
from scenarios.invoices.providers import rules
from scenarios.invoices.supplier import Supplier

SAVING = "saving"


class SupplierChange(Model):
    before: Supplier | None
    fields: Json
    """Those that are to be set, the name among them."""

    def applied_to(self, supplier: Supplier | None) -> Supplier:
        return Supplier.model_validate((supplier.as_json() if supplier else {}) | self.fields, context=STORED)

    @property
    def after(self) -> Supplier:
        return self.applied_to(self.before)

    @property
    def only_blocks(self) -> bool:
        blocked = (self.before or Supplier(name=self.after.name)).model_copy(update={"blocked": True})
        return self.after == blocked


supplier_changes = Workflow(
    "supplier_change", SupplierChange, scenario="invoices", starter=False, routes="scenarios.invoices.supplier_routes"
)
supplier_changes.requires(rules)


@supplier_changes.on_cancel
def refuse_once_approved(work: Work[SupplierChange], _now: datetime, _interruption: Interruption) -> bool:
    if work.phase == SAVING:
        raise Conflict("This change is being saved. Ask for another to undo it.")
    return False
