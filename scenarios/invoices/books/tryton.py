"""Supplier invoices in Tryton.

Tryton has no idempotency key. A bill is made as a draft, with the posting key in its comment, and the draft's id is
then posted. A search reads the database itself, so an empty one is conclusive.
"""

import base64
import json
import re
from collections.abc import Iterable, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

from onceward import Refused, Unknown
from onceward.http import Http, Reply, beforehand, decided
from onceward.lowlevel import DRAFT, Absent, Answer, Contract, Finding, Json, Leftovers, Sent, Unanswered, fold
from scenarios.invoices.books.accounting import work_of
from scenarios.invoices.invoice import Invoice
from scenarios.invoices.settings import TrytonSettings

_INVOICES = "account.invoice"
_UNPOSTED = ("draft", "validated")
_FIELDS = (
    *("state", "move", "comment", "party.name"),
    *("total_amount", "currency.code", "invoice_date", "payment_term_date", "lines.description"),
)
_UNCONFIRMED = "Tryton left it unposted, as it does when a second person must confirm."


def _encoded(value: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode()


def _date(text: str) -> Json:
    return {"__class__": "date", **dict(zip(("year", "month", "day"), map(int, text.split("-")), strict=True))}


class Tryton:
    pace = None
    draft_life = timedelta(days=1)
    """Its key never expires. A draft that comes later still stays, and Tryton refuses to post it."""

    def __init__(self, settings: TrytonSettings, http: Http) -> None:
        self._settings, self._http = settings, http
        check = "In Tryton, look under Supplier Invoices for this reference, with the key in its comment."
        self.contract = Contract(
            settings.timeout, check, fenced=True, looks_first=True, conclusive_after=settings.settle
        )

    async def ping(self) -> None:
        if not await self._search("company.company", [["id", "=", self._settings.company]]):
            raise Unknown("Tryton has no such company.")

    def bill(self, invoice: Invoice) -> Json:
        accounts = self._settings.model_dump(include={"company", "journal", "payable_account", "expense_account"})
        return invoice.as_json() | accounts

    async def draft(self, key: str, request: Json) -> Answer:
        fields = await beforehand(self._fields(key, request))
        if isinstance(fields, Refused):
            return fields
        reply = await self._call("POST", _INVOICES, json=fields)
        return Sent({"id": str(reply.json()["id"])}) if reply.status == 200 else Refused(_cause(reply))

    async def send(self, key: str, request: Json) -> Answer:
        found = await beforehand(self.leftovers(key, request))
        try:
            for stray in set(found.drafts) - {request[DRAFT]}:  # Tryton posts neither of two that are alike
                await self.discard(stray)
            return await self._post(key, request)
        except Unanswered as unanswered:  # whichever call it was, an earlier one may have posted the draft
            return Unknown(unanswered.cause)

    async def _post(self, key: str, request: Json) -> Answer:
        draft_id, cause = request[DRAFT], "Someone has cancelled or deleted the draft in Tryton."
        if await self._search(_INVOICES, [["id", "=", int(draft_id)], ["state", "in", _UNPOSTED]]):
            reply = await self._call("POST", f"{_INVOICES}/{draft_id}/post", statuses=[200, 400, 403], json={})
            cause = _UNCONFIRMED if reply.status == 200 else _cause(reply)
        # The books are asked, since a 200 may have posted nothing and a 400 may be about posting twice.
        found = await self.leftovers(key, request)
        if draft_id in found.final:
            return Sent({"id": draft_id})
        if set(found.drafts) - {draft_id}:
            return Unknown("A request that came late made a second draft.")
        # Deleting the draft is what keeps an earlier request from posting it after all.
        return Refused(cause) if await self.discard(draft_id) else Unknown(cause)

    async def discard(self, draft_id: str) -> bool:
        """Tryton refuses this for an invoice that is posted."""
        if not await self._search(_INVOICES, [["id", "=", int(draft_id)]]):
            return True
        return (await self._call("DELETE", f"{_INVOICES}/{draft_id}", statuses=[204, 400, 403])).status == 204

    async def look_up(self, key: str, request: Json) -> Finding:
        invoices = await self._numbered(request)
        ours = [invoice for invoice in invoices if _carries(invoice, key)]
        for invoice in filter(_is_posted, ours):
            if str(invoice["id"]) == request.get(DRAFT) or _matches(invoice, request):
                return Sent({"id": str(invoice["id"])})
        drafts = [invoice for invoice in ours if not _is_posted(invoice)]
        current = [invoice for invoice in drafts if invoice["comment"] == key]
        supplier = fold(request["supplier"])
        theirs = [each for each in invoices if each not in ours and fold(each["party"]["name"]) == supplier]
        return Absent(
            drafts=_ids(current),
            outdated=_ids(invoice for invoice in drafts if invoice not in current),
            lookalikes=_ids([*filter(_is_posted, ours), *(each for each in theirs if each["state"] != "cancelled")]),
        )

    async def leftovers(self, key: str, request: Json) -> Leftovers:
        ours = [invoice for invoice in await self._numbered(request) if _carries(invoice, key)]
        return Leftovers(
            drafts=[str(invoice["id"]) for invoice in ours if not _is_posted(invoice)],
            final=[
                str(invoice["id"])
                for invoice in filter(_is_posted, ours)
                if invoice["state"] != "cancelled" or str(invoice["id"]) == request.get(DRAFT)
            ],
        )

    async def _numbered(self, request: Json) -> list[Json]:
        """Oldest first, whatever the case of the number."""
        number = re.sub(r"[%_\\]", r"\\\g<0>", request["number"])
        domain = [["type", "=", "in"], ["company", "=", request["company"]], ["reference", "ilike", number]]
        return sorted(await self._search(_INVOICES, domain, *_FIELDS), key=lambda invoice: invoice["id"])

    async def _fields(self, key: str, request: Json) -> Json | Refused:
        parties = await self._search("party.party", [["name", "=", request["supplier"]]], "addresses.invoice")
        currencies = await self._search("currency.currency", [["code", "=", request["currency"]]])
        if len(parties) != 1 or not parties[0]["addresses"] or not currencies:
            return Refused("Tryton needs exactly one party of this name, with an address, and the currency.")
        shared = {"company": request["company"], "currency": currencies[0]["id"]}
        line = {
            "account": request["expense_account"],
            "description": request.get("description", ""),
            "quantity": 1,
            "unit_price": {"__class__": "Decimal", "decimal": request["payable"]},
        }
        return shared | {
            "type": "in",
            "party": parties[0]["id"],
            "invoice_address": max(parties[0]["addresses"], key=lambda address: address["invoice"])["id"],
            "journal": request["journal"],
            "account": request["payable_account"],
            "reference": request["number"],
            "comment": key,
            "invoice_date": _date(request["issued"]),
            "payment_term_date": _date(request.get("due") or request["issued"]),
            "lines": [["create", [shared | line]]],
        }

    async def _search(self, model: str, domain: list[Any], *fields: str) -> list[Json]:
        query = [("d", _encoded(domain)), *(("f", field) for field in ("id", *fields))]
        return list((await self._call("GET", model, statuses=[200], params=query)).json())

    async def _call(self, method: str, path: str, statuses: Sequence[int] = (200, 400), **options: Any) -> Reply:
        settings = self._settings
        headers = {"Authorization": f"Bearer {settings.key.get_secret_value()}", "Accept": "application/json"}
        headers["X-Tryton-Context"] = _encoded({"company": settings.company})
        url = f"{settings.url}/rest/model/{path}"
        return await decided(self._http.call(method, url, telling=statuses, headers=headers, **options), *statuses)


def _carries(invoice: Json, key: str) -> bool:
    return (invoice["comment"] or "").startswith(work_of(key))


def _matches(invoice: Json, request: Json) -> bool:
    pairs = [
        (Decimal(invoice["total_amount"]["decimal"]), Decimal(request["payable"])),
        (invoice["currency"]["code"], request["currency"]),
        (invoice["invoice_date"], _date(request["issued"])),
        (invoice["payment_term_date"], _date(request.get("due") or request["issued"])),
        ([line["description"] or "" for line in invoice["lines"]], [request.get("description", "")]),
    ]
    return invoice["state"] != "cancelled" and all(theirs == ours for theirs, ours in pairs)


def _ids(invoices: Iterable[Json]) -> tuple[str, ...]:
    return tuple(str(invoice["id"]) for invoice in invoices)


def _is_posted(invoice: Json) -> bool:
    return bool(invoice["move"]) and invoice["state"] not in _UNPOSTED


def _cause(reply: Reply) -> str:
    if reply.status == 403:  # it has no body; a wrong key gets 401
        return "Tryton forbids the posting: the journal's period is closed, or the key's user lacks the right."
    error = reply.json()
    return f"{error.get('message', '')} {error.get('description', '')}".strip()[:500]
