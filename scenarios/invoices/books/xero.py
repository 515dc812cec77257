"""Bills and credit notes in Xero.

Xero forgets an idempotency key after minutes, and bill numbers are not unique. So a bill is made as a draft, and the
draft's id is then moved to the configured status. Both calls take a list. Each bill carries its posting key in its
first line's description, where a lookup can find it.
"""

import re
from collections.abc import Iterable
from datetime import timedelta

from onceward import Refused, Unknown
from onceward.http import Http
from onceward.lowlevel import DRAFT, REFERENCE, Absent, Answer, Contract, Finding, Json, Leftovers, Sent, Unanswered
from scenarios.invoices.booking import Bill
from scenarios.invoices.books import xero_documents as documents
from scenarios.invoices.books.accounting import work_of
from scenarios.invoices.books.xero_api import XeroApi
from scenarios.invoices.books.xero_attachments import XeroAttachments
from scenarios.invoices.books.xero_documents import BILLS, GONE, carries, id_of, kind_of
from scenarios.invoices.books.xero_lists import IN_A_CALL, XeroLists
from scenarios.invoices.settings import XeroSettings
from scenarios.invoices.taxes import UNSTATED, Taxes

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Xero:
    slice_rows = 2 * IN_A_CALL
    draft_life = timedelta(minutes=35)
    """An access token lasts 30 minutes, and Xero turns away any request that arrives later."""
    reversal_of = staticmethod(documents.reversal_of)

    def __init__(self, settings: XeroSettings, http: Http) -> None:
        api = XeroApi(settings, http)
        self._settings, self._lists = settings, XeroLists(api)
        check = "In Xero, look under Bills to pay for this supplier and number, with the key in its description."
        self.contract = Contract(settings.timeout, check, fenced=True, looks_first=True)
        unstated = {UNSTATED: settings.tax_type} if settings.tax_type else {}
        self.taxes = Taxes(unstated | settings.tax_types, settings.tax_type)
        self.attachments = XeroAttachments(api, settings.timeout)

    async def ping(self) -> None:
        await self._lists.bills({"InvoiceNumbers": "onceward-doctor"})

    def request_for(self, bill: Bill) -> Json:
        return documents.request_for(bill, self._settings)

    async def draft(self, key: str, request: Json) -> Answer:
        if draft := documents.as_a_draft(request, key):
            return _answer(await self._lists.create(kind_of(request), draft, key))
        return Refused("Xero keeps two decimals, and would round this amount.")

    async def send(self, key: str, request: Json) -> Answer:
        kind = kind_of(request)
        change = {kind.id: request[DRAFT], kind.number: request[kind.number], "Status": request["Status"]}
        answer = _answer(await self._lists.change(kind, change))
        if not isinstance(answer, Refused):
            return answer
        # Xero also refuses to change a bill that an earlier request posted, and that has been paid or voided since.
        try:
            if await self.discard(request[DRAFT]):
                return answer
            bill = await self._lists.by_id(request[DRAFT])
            return Unknown(answer.cause) if bill["Status"] in ("DRAFT", "DELETED") else _receipt(bill)
        except Unanswered as unanswered:
            return Unknown(f"{answer.cause} Then: {unanswered.cause}")

    async def discard(self, draft_id: str) -> bool:
        """Xero would delete a bill that awaits approval too, so the status is read first."""
        if (bill := await self._lists.by_id(draft_id))["Status"] != "DRAFT":
            return bool(bill["Status"] == "DELETED")
        kind = kind_of(bill)
        return not isinstance(await self._lists.change(kind, {kind.id: draft_id, "Status": "DELETED"}), Refused)

    async def stands(self, bill_id: str) -> bool:
        return (await self._lists.by_id(bill_id))["Status"] not in GONE

    async def look_up(self, key: str, request: Json) -> Finding:
        bills = await self._numbered(request)
        if kind_of(request) is BILLS and _ID.fullmatch(named := request.get(REFERENCE, "")):
            bills += await self._lists.bills({"IDs": named})
        ours = [bill for bill in bills if carries(bill, work_of(key))]
        for bill in ours:
            if documents.is_this_bill(bill, key, request):
                return _receipt(bill)
        drafts = [bill for bill in ours if bill["Status"] == "DRAFT"]
        current = [bill for bill in drafts if carries(bill, f"{key}]")]
        booked = [bill for bill in ours if bill["Status"] not in ("DRAFT", "DELETED")]
        theirs = [bill for bill in bills if bill not in ours and documents.is_alike(bill, request)]
        return Absent(
            drafts=_ids(current),
            outdated=_ids(bill for bill in drafts if bill not in current),
            lookalikes=_ids(booked + theirs),
        )

    async def leftovers(self, key: str, request: Json) -> Leftovers:
        ours = [bill for bill in await self._numbered(request) if carries(bill, work_of(key))]
        return Leftovers(
            drafts=[id_of(bill) for bill in ours if bill["Status"] == "DRAFT"],
            final=[id_of(bill) for bill in ours if bill["Status"] not in ("DRAFT", *GONE)],
        )

    async def _numbered(self, request: Json) -> list[Json]:
        return await self._lists.numbered(kind := kind_of(request), request[kind.number])


def _ids(bills: Iterable[Json]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(id_of, bills)))


def _answer(bill: Json | Refused) -> Answer:
    return bill if isinstance(bill, Refused) else _receipt(bill)


def _receipt(bill: Json) -> Sent:
    """Xero drops a draft's account code if it doesn't know it, and takes the bill."""
    coded = all(line.get("AccountCode") for line in bill.get("LineItems", []))
    return Sent({"id": id_of(bill)} | ({} if coded else {"note": "Xero left the bill without an account."}))
