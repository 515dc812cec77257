"""Bills and credit notes in Xero.

Xero forgets an idempotency key after minutes, and bill numbers are not unique. So a bill is made as a draft, and the
draft's id is then moved to the configured status. Both calls take a list. Each bill carries its posting key in its
first line's description, where a lookup can find it.
"""

import itertools
import re
from collections.abc import Iterable
from datetime import timedelta

from onceward import Pace, Refused, Unknown
from onceward.http import Http, Reply
from onceward.lowlevel import DRAFT, REFERENCE, Absent, Answer, Contract, Finding, Json, Leftovers, Sent, Unanswered
from scenarios.invoices.booking import Bill
from scenarios.invoices.books import xero_documents as documents
from scenarios.invoices.books.accounting import work_of
from scenarios.invoices.books.xero_api import XeroApi, errors_in, refusal
from scenarios.invoices.books.xero_attachments import XeroAttachments
from scenarios.invoices.books.xero_documents import BILLS, CREDITS, GONE, Kind, carries, id_of, kind_of
from scenarios.invoices.settings import XeroSettings
from scenarios.invoices.taxes import UNSTATED, Taxes

PAGE = 100
_EVERY_BILL = {"Statuses": "DRAFT,SUBMITTED,AUTHORISED,PAID,VOIDED,DELETED", "includeArchived": "true"}
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SAFE_IN_A_FILTER = re.compile(r"[\w ./-]+", re.ASCII)


class Xero:
    draft_life = timedelta(minutes=35)
    """An access token lasts 30 minutes, and Xero turns away any request that arrives later."""
    reversal_of = staticmethod(documents.reversal_of)

    def __init__(self, settings: XeroSettings, http: Http) -> None:
        self._settings, self._api = settings, XeroApi(settings, http)
        check = "In Xero, look under Bills to pay for this supplier and number, with the key in its description."
        self.contract = Contract(settings.timeout, check, fenced=True, looks_first=True)
        pace = Pace(provider="xero", per_minute=settings.calls_per_minute, per_day=settings.calls_per_day)
        self.pace = pace if settings.calls_per_minute else None
        unstated = {UNSTATED: settings.tax_type} if settings.tax_type else {}
        self.taxes = Taxes(unstated | settings.tax_types, settings.tax_type)
        self.attachments = XeroAttachments(self._api, settings.timeout)

    async def ping(self) -> None:
        await self._bills({"InvoiceNumbers": "onceward-doctor"})

    def request_for(self, bill: Bill) -> Json:
        return documents.request_for(bill, self._settings)

    async def draft(self, key: str, request: Json) -> Answer:
        if draft := documents.as_a_draft(request, key):
            return await self._write("PUT", kind_of(request), draft, key)
        return Refused("Xero keeps two decimals, and would round this amount.")

    async def send(self, key: str, request: Json) -> Answer:
        kind = kind_of(request)
        change = {kind.id: request[DRAFT], kind.number: request[kind.number], "Status": request["Status"]}
        answer = await self._write("POST", kind, change)
        if not isinstance(answer, Refused):
            return answer
        # Xero also refuses to change a bill that an earlier request posted, and that has been paid or voided since.
        try:
            if await self.discard(request[DRAFT]):
                return answer
            bill = await self._by_id(request[DRAFT])
            return Unknown(answer.cause) if bill["Status"] in ("DRAFT", "DELETED") else _receipt(bill)
        except Unanswered as unanswered:
            return Unknown(f"{answer.cause} Then: {unanswered.cause}")

    async def discard(self, draft_id: str) -> bool:
        """Xero would delete a bill that awaits approval too, so the status is read first."""
        if (bill := await self._by_id(draft_id))["Status"] != "DRAFT":
            return bool(bill["Status"] == "DELETED")
        kind = kind_of(bill)
        return isinstance(await self._write("POST", kind, {kind.id: draft_id, "Status": "DELETED"}), Sent)

    async def stands(self, bill_id: str) -> bool:
        return (await self._by_id(bill_id))["Status"] not in GONE

    async def look_up(self, key: str, request: Json) -> Finding:
        bills = await self._numbered(request)
        if kind_of(request) is BILLS and _ID.fullmatch(named := request.get(REFERENCE, "")):
            bills += await self._bills({"IDs": named})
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

    async def _by_id(self, bill_id: str) -> Json:
        """A bill, or else a credit note."""
        if found := await self._bills({"IDs": bill_id}) or await self._api.read(
            f"{CREDITS.plural}/{bill_id}", CREDITS.plural
        ):
            return found[0]
        raise Unknown("Xero doesn't show the bill.")

    async def _numbered(self, request: Json) -> list[Json]:
        number: str = request[kind_of(request).number]
        if kind_of(request) is BILLS:
            # InvoiceNumbers is a comma-separated list, with no way to escape a comma.
            return await self._bills({"searchTerm": number} if "," in number else {"InvoiceNumbers": number})
        # Credit notes have only `where`, and no documented way to escape text in it.
        by_number = f' AND {CREDITS.number}=="{number}"' if _SAFE_IN_A_FILTER.fullmatch(number) else ""
        return await self._list(CREDITS, {"where": f'Type=="{CREDITS.type}"{by_number}'})

    async def _bills(self, query: dict[str, str]) -> list[Json]:
        return await self._list(BILLS, query | _EVERY_BILL)

    async def _list(self, kind: Kind, query: dict[str, str]) -> list[Json]:
        bills: list[Json] = []
        for page in itertools.count(1):  # only a paged list has the lines
            bills += (found := await self._api.read(kind.plural, kind.plural, query | {"page": str(page)}))
            if len(found) < PAGE:
                break
        return [bill for bill in bills if bill["Type"] == kind.type]

    async def _write(self, method: str, kind: Kind, bill: Json, key: str | None = None) -> Answer:
        reply = await self._api.call(method, kind.plural, {"summarizeErrors": "true"}, key, json={kind.plural: [bill]})
        return _answer(reply, kind)


def _ids(bills: Iterable[Json]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(id_of, bills)))


def _answer(reply: Reply, kind: Kind) -> Answer:
    if reply.status != 200:
        return refusal(reply)
    (bill,) = reply.json()[kind.plural]
    return Refused(errors_in([bill])) if bill.get("HasErrors") else _receipt(bill)


def _receipt(bill: Json) -> Sent:
    """Xero drops a draft's account code if it doesn't know it, and takes the bill."""
    coded = all(line.get("AccountCode") for line in bill.get("LineItems", []))
    return Sent({"id": id_of(bill)} | ({} if coded else {"note": "Xero left the bill without an account."}))
