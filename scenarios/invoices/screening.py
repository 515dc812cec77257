"""What the ledger knows that bears on an invoice: its supplier, and the invoices that it is like or corrects.

Each invoice is filed under its marks before it is admitted. Of two that come at once, one is therefore filed second,
and sees the other.
"""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from onceward.lowlevel import ABANDONED, STORED, Json, Outcome, Register, Unreadable, Work, services
from scenarios.invoices import directory
from scenarios.invoices.flow import InvoiceData, invoices
from scenarios.invoices.invoice import Invoice
from scenarios.invoices.likeness import Likeness
from scenarios.invoices.rules import Screening
from scenarios.invoices.supplier import Supplier

MARKS = Register("marks")
_FIRST, _LATEST = 5, 15
"""How many invoices are kept under one mark."""
_SHOWN = 5
_FILED = {"supplier", "number", "issued", "currency", "payable", "prepaid", "type_code"}

type Filed = dict[str, Json]
"""By work id and in the order of filing, an invoice's headline."""
type Works = dict[str, Work[InvoiceData]]


async def screen(arrivals: Sequence[tuple[str, Invoice]]) -> list[Screening]:
    """Each is an invoice, with the id that its work has or will get. Earlier ones count as having come first."""
    names = list({invoice.supplier for _, invoice in arrivals})
    suppliers = dict(zip(names, await asyncio.gather(*map(directory.find, names)), strict=True))
    ours = [(work_id, _likeness(invoice, suppliers[invoice.supplier])) for work_id, invoice in arrivals]
    filed = await file(ours)
    works = await _load(
        other for work_id, each in ours for mark in each.marks for other in filed[mark] if other != work_id
    )
    return [
        _screening(work_id, each, suppliers[each.invoice.supplier], [filed[mark] for mark in each.marks], works)
        for work_id, each in ours
    ]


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
    ours = _likeness(work.data.invoice, work.data.screening.supplier if work.data.screening else None)
    filed = await asyncio.gather(*(MARKS.get(services().ledger, mark) for mark in ours.marks))
    works = await _load(other for each in filed for other in each if other != work.id)
    return ours.originals({key: Likeness(each.data.invoice) for key, each in works.items() if is_older(each, work)})


def is_older(one: Work[InvoiceData], correction: Work[InvoiceData]) -> bool:
    """One order for all, so that no two corrections wait for each other."""

    def age(work: Work[InvoiceData]) -> tuple[object, ...]:
        return work.data.invoice.issued, work.data.invoice.is_correction, work.created_at, work.id

    return age(one) < age(correction)


def is_live(work: Work[InvoiceData]) -> bool:
    """It is in the books, or may be, or may yet be."""
    return not work.finished_at or work.succeeded or work.phase == ABANDONED


def _likeness(invoice: Invoice, supplier: Supplier | None) -> Likeness:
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


def _screening(work_id: str, ours: Likeness, supplier: Supplier | None, filed: list[Filed], works: Works) -> Screening:
    others = {key: Likeness(invoice) for each in filed for key, invoice in _that_count(work_id, each, works)}
    replaced = ours.originals(others)
    alike = {key: how for key, other in others.items() if key not in replaced and (how := ours.resembles(other))}
    later = (key for key, other in others.items() if key not in replaced and other.corrects(ours))
    correction = next((key for key in later if key in works and is_live(works[key])), None)

    def shown(key: str) -> str:
        return f"{others[key].invoice} ({key})"

    evidence = [f"It replaces {shown(key)}, which is offset first if it has been posted." for key in replaced]
    if ours.invoice.is_correction and not replaced:
        numbers = ", ".join(ours.invoice.corrected_numbers)
        evidence += [f"It corrects {numbers}, which is not on record here. If the books hold that, void it first."]
    evidence += [f"It may repeat {shown(key)}, which has {how}." for key, how in list(alike.items())[:_SHOWN]]
    return Screening(
        supplier=supplier, alike=list(alike), evidence=evidence, corrected_by=correction and shown(correction)
    )


def _that_count(work_id: str, filed: Filed, works: Works) -> Iterable[tuple[str, Invoice]]:
    came_first = True
    for key, headline in filed.items():
        if key == work_id:
            came_first = False
        elif key not in works:  # it is being admitted at this moment
            yield from [(key, Invoice.model_validate(headline, context=STORED))] * came_first
        elif _matters(works[key]) and (came_first or not _waits_because_of(works[key], work_id)):
            yield key, works[key].data.invoice


def _matters(work: Work[InvoiceData]) -> bool:
    """One that a person rejected does, or that could be undone by sending it under another number."""
    return is_live(work) or any(each.decision and each.decision.outcome is Outcome.REJECTED for each in work.approvals)


def _waits_because_of(work: Work[InvoiceData], work_id: str) -> bool:
    return bool(work.open_approval and work.data.screening and work_id in work.data.screening.alike)
