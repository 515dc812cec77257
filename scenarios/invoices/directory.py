"""The suppliers: those in the settings, overlaid field by field with the records in the ledger."""

import asyncio
from collections.abc import Callable
from functools import partial

from onceward import Model
from onceward.lowlevel import STORED, Json, Register, fold, optional, per_worker, services
from scenarios.invoices.providers import rules
from scenarios.invoices.supplier import Supplier, signs_of

_RECORDS = Register("suppliers")


class _Entry(Model):
    """What is stored under a folded name, or under one of a supplier's signs."""

    fields: Json = optional({})
    is_added: bool = optional(False)
    """Otherwise the supplier is known only while the settings name it."""
    spelling_of: str | None = optional(None)

    def supplier(self, key: str) -> Supplier | None:
        listed = rules().suppliers.get(key)
        if not (listed or self.is_added):
            return None
        return Supplier.model_validate((listed.as_json() if listed else {}) | self.fields, context=STORED)


async def _entry(key: str) -> _Entry:
    return _Entry.model_validate(await _RECORDS.get(services().ledger, key))


async def find(name: str) -> Supplier | None:
    """By any of its spellings."""
    listed = rules().suppliers.get(fold(name))
    key = fold(listed.name if listed else name)
    entry = await _entry(key)
    if (supplier := entry.supplier(key)) or not entry.spelling_of:
        return supplier
    owner = (await _entry(entry.spelling_of)).supplier(entry.spelling_of)
    return owner if owner and key in owner.keys else None


async def find_alike(name: str, vat_id: str | None) -> Supplier | None:
    """One that has this VAT id, or this name but for punctuation, legal form or look-alike characters."""
    for sign in signs_of(name, vat_id):
        owner = (await _entry(sign)).spelling_of or _listed_by_sign().get(sign)
        if owner and (supplier := await find(owner)) and sign in supplier.signs:
            return supplier
    return None


@per_worker
def _listed_by_sign() -> dict[str, str]:
    return {sign: supplier.name for supplier in rules().suppliers.values() for sign in supplier.signs}


async def everyone() -> list[Supplier]:
    entries = {fold(supplier.name): _Entry() for supplier in rules().suppliers.values()}
    stored = map(_Entry.model_validate, await _RECORDS.all(services().ledger))
    entries |= {fold(entry.fields["name"]): entry for entry in stored if entry.fields}
    return [supplier for key, entry in sorted(entries.items()) if (supplier := entry.supplier(key))]


async def change(name: str, fields: Callable[[Supplier | None], Json], *, add: bool) -> Supplier | None:
    """Sets the `fields` that follow from the supplier as it is now, and gives it as it is then."""
    ledger, key = services().ledger, fold(name)

    def update(stored: Json) -> Json:
        entry = _Entry.model_validate(stored)
        if changed := fields(entry.supplier(key)):
            entry.fields |= {"name": name} | changed
            entry.is_added |= add
        return entry.model_dump(mode="json")

    def point_here(stored: Json) -> Json:
        return stored | {"spellingOf": key}

    supplier = _Entry.model_validate(await _RECORDS.change(ledger, key, update)).supplier(key)
    spellings = (supplier.keys | supplier.signs) - {key} if supplier else set()
    await asyncio.gather(*map(partial(_RECORDS.change, ledger, update=point_here), spellings))
    return supplier
