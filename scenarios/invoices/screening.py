"""What the ledger knows that bears on an invoice: its supplier, and the invoices that it is like or corrects.

Each invoice is filed under its marks before it is admitted. Of two that come at once, one is therefore filed second,
and sees the other.
"""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import starmap

from onceward.lowlevel import STORED, Json, Register, Unreadable, Work, services
from scenarios.invoices import directory
from scenarios.invoices.evidence import Evidence, is_live
from scenarios.invoices.flow import InvoiceData, invoices
from scenarios.invoices.invoice import Invoice
from scenarios.invoices.likeness import Likeness
from scenarios.invoices.originals import originals
from scenarios.invoices.rules import Screening

MARKS = Register("marks")
_FIRST, _LATEST = 5, 15
"""How many invoices are kept under one mark."""
_FILED = {"supplier", "number", "issued", "currency", "payable", "prepaid", "type_code"}

type Filed = dict[str, Json]
"""By work id and in the order of filing, an invoice's headline."""
type Works = dict[str, Work[InvoiceData]]


async def screen(arrivals: Sequence[tuple[str, Invoice]]) -> list[Screening]:
    """Each is an invoice, with the id that its work has or will get. Earlier ones count as having come first."""
    parties = list({(invoice.supplier, invoice.vat_id) for _, invoice in arrivals})
    suppliers = dict(zip(parties, await asyncio.gather(*starmap(_supplier, parties)), strict=True))
    found = [suppliers[invoice.supplier, invoice.vat_id] for _, invoice in arrivals]
    ours = [(work_id, _likeness(invoice, each)) for (work_id, invoice), each in zip(arrivals, found, strict=True)]
    filed = await file(ours)
    works = await _load(key for work_id, each in ours for mark in each.marks for key in filed[mark] if key != work_id)

    def screening(work_id: str, likeness: Likeness, party: Screening) -> Screening:
        others = {**dict(_that_count(work_id, filed[mark], works)) for mark in likeness.marks}
        evidence = Evidence(work_id, likeness, {key: Likeness(each) for key, each in others.items()}, works)
        more = {"alike": list(evidence.alike), "evidence": evidence.in_words(), "corrected_by": evidence.corrected_by}
        return party.model_copy(update=more)

    return [screening(*each, party) for each, party in zip(ours, found, strict=True)]


async def _supplier(name: str, vat_id: str | None) -> Screening:
    supplier = await directory.find(name)
    return Screening(supplier=supplier, may_be=None if supplier else await directory.find_alike(name, vat_id))


async def file(ours: Sequence[tuple[str, Likeness]]) -> dict[str, Filed]:
    """Gives all that is then under their marks."""
    new: dict[str, Filed] = {}
    for work_id, each in ours:
        headline = each.invoice.model_dump(mode="json", include=_FILED)
        for mark in each.marks:
            new.setdefault(mark, {}).setdefault(work_id, headline)
    return await MARKS.change_each(services().ledger, {mark: partial(_with, filed) for mark, filed in new.items()})


async def originals_of(work: Work[InvoiceData]) -> list[str]:
    """The ids of the work that a correction takes the place of, as of now."""
    ours, works = await _neighbours(work)
    older = {key: Likeness(each.data.invoice) for key, each in works.items() if is_older(each, work)}
    return originals(ours, older, {key for key, each in works.items() if not is_live(each)})


async def credit_in_full(original: Work[InvoiceData]) -> Work[InvoiceData] | None:
    """The supplier's own credit note for all of it."""
    ours, works = await _neighbours(original)
    standing = (work for work in works.values() if is_live(work) and not work.data.replaced_by)
    return next((work for work in standing if Likeness(work.data.invoice).credits_in_full(ours)), None)


def is_older(one: Work[InvoiceData], correction: Work[InvoiceData]) -> bool:
    """One order for all, so that no two corrections wait for each other."""

    def age(work: Work[InvoiceData]) -> tuple[object, ...]:
        return work.data.invoice.is_correction, work.data.invoice.issued, work.created_at, work.id

    return age(one) < age(correction)


async def _neighbours(work: Work[InvoiceData]) -> tuple[Likeness, Works]:
    ours = _likeness(work.data.invoice, work.data.screening or Screening())
    filed = await asyncio.gather(*(MARKS.get(services().ledger, mark) for mark in ours.marks))
    return ours, await _load(key for each in filed for key in each if key != work.id)


def _likeness(invoice: Invoice, found: Screening) -> Likeness:
    supplier = found.likely_supplier
    return Likeness(invoice, [supplier.name, *supplier.spellings] if supplier else [])


def _with(new: Filed, stored: Filed) -> Filed:
    filed = [*stored.items(), *(each for each in new.items() if each[0] not in stored)]
    return dict(filed[:_FIRST] + filed[_FIRST:][-_LATEST:])


async def _load(work_ids: Iterable[str]) -> Works:
    works = {}

    async def load(work_id: str) -> None:
        with suppress(Unreadable):
            if record := await services().ledger.find(work_id, invoices.record):
                works[work_id] = record.work

    await asyncio.gather(*map(load, set(work_ids)))
    return works


def _that_count(work_id: str, filed: Filed, works: Works) -> Iterable[tuple[str, Invoice]]:
    came_first = True
    for key, headline in filed.items():
        if key == work_id:
            came_first = False
        elif key not in works:  # it is being admitted at this moment
            yield from [(key, Invoice.model_validate(headline, context=STORED))] * came_first
        elif came_first or not _waits_because_of(works[key], work_id):
            yield key, works[key].data.invoice


def _waits_because_of(work: Work[InvoiceData], work_id: str) -> bool:
    return bool(work.open_approval and work.data.screening and work_id in work.data.screening.alike)
