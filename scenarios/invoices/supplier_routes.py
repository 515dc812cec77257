"""Reading and changing the suppliers' records."""

from fastapi import APIRouter, Response

from onceward.api import IdempotencyKey, Listing, Routes, Summary, accepted, admit, claim, current_caller
from onceward.lowlevel import Conflict, Verb, digest, fold
from scenarios.invoices import directory
from scenarios.invoices.phases import InvoicePhase
from scenarios.invoices.supplier import Supplier
from scenarios.invoices.supplier_changes import SupplierChange, supplier_changes

router = APIRouter(tags=["invoices"])


@router.get("/invoices/suppliers")
async def list_suppliers() -> Listing[Supplier]:
    """All of them, by name, from the settings and the records."""
    current_caller.get().require(supplier_changes.scenario, Verb.READ)
    supplier_changes.require_settings()
    return Listing(items=await directory.everyone())


@router.post("/invoices/suppliers", status_code=202)
async def change_supplier(given: Supplier, response: Response, key: IdempotencyKey) -> Summary:
    """Adds a supplier, or sets the fields that are given, once someone else approves. Blocking needs no approval."""
    current_caller.get().require(supplier_changes.scenario, Verb.SUBMIT)
    supplier_changes.require_settings()
    fields = {
        field.alias or name: getattr(given, name)
        for name, field in Supplier.model_fields.items()
        if name in given.model_fields_set
    }
    request = await claim(supplier_changes.scenario, key, digest("supplier", fields))
    before = await directory.find(given.name)
    name = before.name if before else given.name
    for spelling in given.spellings:
        if (owner := await directory.find(spelling)) and fold(owner.name) != fold(name):
            raise Conflict(f"{spelling} is already a name of {owner.name}.", field="spellings")
    change = SupplierChange(before=before, fields=fields | {"name": name})
    work_id = supplier_changes.id(name, request.input_id)
    work = supplier_changes.new(work_id, f"Supplier {name}", change, InvoicePhase.RECEIVED, request)
    supplier_changes.begin(work, request.at)
    return accepted(await admit(work), response)


ROUTES = Routes(router)
