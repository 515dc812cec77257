"""Supplier invoices and credit notes in Tryton.

Tryton has no idempotency key. A bill is made as a draft, with the posting key in its comment, and the draft's id is
then posted. A search reads the database itself, so an empty one is conclusive.
"""

import hashlib
import re
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal

from onceward import Refused, Unknown
from onceward.http import Http, beforehand
from onceward.lowlevel import DRAFT, Absent, Answer, Contract, Finding, Groups, Json, Leftovers, Sent, Unanswered, fold
from scenarios.invoices.booking import Bill
from scenarios.invoices.books import tryton_documents as documents
from scenarios.invoices.books.accounting import work_of
from scenarios.invoices.books.tryton_api import INVOICES, TrytonApi, amount_in, as_decimal, cause_of
from scenarios.invoices.books.tryton_attachments import TrytonAttachments
from scenarios.invoices.settings import TrytonSettings
from scenarios.invoices.taxes import NONE, UNSTATED, Taxes

_UNPOSTED = ("draft", "validated")
_FIELDS = (
    *("state", "move", "company", "reference", "comment", "party.name"),
    *("total_amount", "currency.code", "invoice_date", "payment_term_date", "lines.description"),
)
_UNCONFIRMED = "Tryton left it unposted, as it does when a second person must confirm."


class Tryton:
    slice_rows = 10
    """Its REST API writes one record in a call, so only their searches are shared."""
    draft_life = timedelta(days=1)
    """Its key never expires. A draft that comes later still stays, and Tryton refuses to post it."""
    reversal_of = staticmethod(documents.reversal_of)

    def __init__(self, settings: TrytonSettings, http: Http) -> None:
        self._settings, self._api = settings, TrytonApi(settings, http)
        check = "In Tryton, look under Supplier Invoices for this reference, with the key in its comment."
        self.contract = Contract(
            settings.timeout, check, fenced=True, looks_first=True, conclusive_after=settings.settle
        )
        self.taxes = Taxes({NONE: None, **settings.taxes, UNSTATED: None})  # Tryton's taxes come on top of a price
        self.attachments = TrytonAttachments(self._api, settings.timeout)
        self._by_number = Groups(self._numbered_each, self.slice_rows, patience=settings.timeout / 8)

    async def ping(self) -> None:
        if not await self._api.search("company.company", [["id", "=", self._settings.company]]):
            raise Unknown("Tryton has no such company.")

    def request_for(self, bill: Bill) -> Json:
        return documents.request_for(bill, self._settings)

    async def draft(self, key: str, request: Json) -> Answer:
        fields = await beforehand(documents.fields_for(self._api, key, request))
        if isinstance(fields, Refused):
            return fields
        reply = await self._api.call("POST", INVOICES, json=fields)
        return Sent({"id": str(reply.json()["id"])}) if reply.status == 200 else Refused(cause_of(reply))

    async def send(self, key: str, request: Json) -> Answer:
        numbered = await beforehand(self._numbered(request))
        try:
            for stray in set(_leftovers(numbered, key, request).drafts) - {request[DRAFT]}:
                await self.discard(stray)  # Tryton posts neither of two that are alike
            namesakes = _namesakes(numbered, key, request)
            if namesakes and all(_is_expected(each, request) for each in namesakes):
                await self._accept_the_likeness(request[DRAFT])
            return await self._post(key, request)
        except Unanswered as unanswered:  # whichever call it was, an earlier one may have posted the draft
            return Unknown(unanswered.cause)

    async def _accept_the_likeness(self, draft_id: str) -> None:
        """Tryton warns of a second invoice with one party and reference, by a name that it makes like this."""
        record = hashlib.md5(f"{INVOICES},{draft_id}".encode(), usedforsecurity=False).hexdigest()
        await self._api.call("POST", "res.user.warning/skip", [204], json={"name": f"{record}.invoice_similar"})

    async def _post(self, key: str, request: Json) -> Answer:
        draft_id, cause = request[DRAFT], "Someone has cancelled or deleted the draft in Tryton."
        if draft := await self._unposted(draft_id):
            if (total := await self._state_the_taxes(draft, request)) == documents.total_of(request):
                reply = await self._api.call("POST", f"{INVOICES}/{draft_id}/post", [200, 400, 403], json={})
                cause = _UNCONFIRMED if reply.status == 200 else cause_of(reply)
            else:
                cause = f"With its taxes, Tryton makes the total {total}, and not {documents.total_of(request)}."
        # The books are asked, since a 200 may have posted nothing and a 400 may be about posting twice.
        found = await self.leftovers(key, request)
        if draft_id in found.final:
            return Sent({"id": draft_id})
        if set(found.drafts) - {draft_id}:
            return Unknown("A request that came late made a second draft.")
        # Deleting the draft is what keeps an earlier request from posting it after all.
        return Refused(cause) if await self.discard(draft_id) else Unknown(cause)

    async def _unposted(self, draft_id: str) -> Json | None:
        domain = [["id", "=", int(draft_id)], ["state", "in", _UNPOSTED]]
        return next(iter(await self._api.search(INVOICES, domain, "total_amount", "taxes.tax", "taxes.amount")), None)

    async def _state_the_taxes(self, draft: Json, request: Json) -> Decimal:
        """Tryton works each tax out, and keeps another amount if it is given one. Returns the total then."""
        stated, total = documents.taxes_of(request), amount_in(draft["total_amount"])
        for tax_id, amount in stated.items():
            rows = [row for row in draft["taxes"] if row["tax"] == tax_id]
            if rows and (more := amount - sum(amount_in(row["amount"]) for row in rows)):
                change = {"amount": as_decimal(amount_in(rows[0]["amount"]) + more)}
                reply = await self._api.call("PUT", f"account.invoice.tax/{rows[0]['id']}", json=change)
                total += more if reply.status == 200 else 0
        return total

    async def discard(self, draft_id: str) -> bool:
        """Tryton refuses this for an invoice that is posted."""
        if not await self._api.search(INVOICES, [["id", "=", int(draft_id)]]):
            return True
        return (await self._api.call("DELETE", f"{INVOICES}/{draft_id}", [204, 400, 403])).status == 204

    async def stands(self, bill_id: str) -> bool:
        return bool(await self._api.search(INVOICES, [["id", "=", int(bill_id)], ["state", "!=", "cancelled"]]))

    async def look_up(self, key: str, request: Json) -> Finding:
        numbered = await self._numbered(request)
        ours = [invoice for invoice in numbered if _carries(invoice, work_of(key))]
        for invoice in filter(_is_posted, ours):
            if str(invoice["id"]) == request.get(DRAFT) or documents.says_the_same(invoice, request):
                return Sent({"id": str(invoice["id"])})
        drafts = [invoice for invoice in ours if not _is_posted(invoice)]
        current = [invoice for invoice in drafts if invoice["comment"] == key]
        theirs = [each for each in _namesakes(numbered, key, request) if not _is_expected(each, request)]
        return Absent(
            drafts=_ids(current),
            outdated=_ids(invoice for invoice in drafts if invoice not in current),
            lookalikes=_ids([*filter(_is_posted, ours), *theirs]),
        )

    async def leftovers(self, key: str, request: Json) -> Leftovers:
        return _leftovers(await self._numbered(request), key, request)

    async def _numbered(self, request: Json) -> list[Json]:
        """Oldest first, whatever the case of the number."""
        return await self._by_number(request)

    async def _numbered_each(self, requests: list[Json]) -> list[list[Json]]:
        def clause(request: Json) -> list[object]:
            number = re.sub(r"[%_\\]", r"\\\g<0>", request["number"])
            return [["company", "=", request["company"]], ["reference", "ilike", number]]

        domain = [["type", "=", "in"], ["OR", *map(clause, requests)]]
        found = sorted(await self._api.search(INVOICES, domain, *_FIELDS), key=lambda invoice: invoice["id"])
        return [[invoice for invoice in found if _has_the_number_of(invoice, request)] for request in requests]


def _has_the_number_of(invoice: Json, request: Json) -> bool:
    return invoice["company"] == request["company"] and fold(invoice["reference"]) == fold(request["number"])


def _leftovers(numbered: list[Json], key: str, request: Json) -> Leftovers:
    ours = [invoice for invoice in numbered if _carries(invoice, work_of(key))]
    return Leftovers(
        drafts=[str(invoice["id"]) for invoice in ours if not _is_posted(invoice)],
        final=[
            str(invoice["id"])
            for invoice in filter(_is_posted, ours)
            if invoice["state"] != "cancelled" or str(invoice["id"]) == request.get(DRAFT)
        ],
    )


def _namesakes(numbered: list[Json], key: str, request: Json) -> list[Json]:
    """The supplier's other invoices of this number."""
    others = (invoice for invoice in numbered if not _carries(invoice, work_of(key)))
    return [invoice for invoice in others if fold(invoice["party"]["name"]) == fold(request["supplier"])]


def _is_expected(namesake: Json, request: Json) -> bool:
    """It is cancelled, or is a credit note beside its invoice, or an approver has seen it."""
    is_of_another_kind = (amount_in(namesake["total_amount"]) < 0) != (documents.total_of(request) < 0)
    was_seen = any(_carries(namesake, f"{work_id}-") for work_id in request.get("beside", []))
    return namesake["state"] == "cancelled" or is_of_another_kind or was_seen


def _carries(invoice: Json, start_of_key: str) -> bool:
    return (invoice["comment"] or "").startswith(start_of_key)


def _ids(invoices: Iterable[Json]) -> tuple[str, ...]:
    return tuple(str(invoice["id"]) for invoice in invoices)


def _is_posted(invoice: Json) -> bool:
    return bool(invoice["move"]) and invoice["state"] not in _UNPOSTED
