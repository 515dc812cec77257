"""Bills in Xero.

Xero forgets an idempotency key after minutes, and bill numbers are not unique. So a bill is made as a draft, and the
draft's id is then moved to the configured status. Both calls take a list. Each bill carries its posting key in its
line's description, where a lookup can find it.
"""

import itertools
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from onceward import Pace, Refused, Unknown
from onceward.http import Http, Reply
from onceward.lowlevel import (
    DRAFT,
    REFERENCE,
    Absent,
    Answer,
    Contract,
    Finding,
    Json,
    Leftovers,
    Sent,
    Unanswered,
    fold,
)
from scenarios.invoices.books.accounting import work_of
from scenarios.invoices.books.xero_api import XeroApi
from scenarios.invoices.invoice import Invoice
from scenarios.invoices.settings import XeroSettings

PAGE = 100
_EVERY_BILL = {"Statuses": "DRAFT,SUBMITTED,AUTHORISED,PAID,VOIDED,DELETED", "includeArchived": "true"}
_GONE = ("DELETED", "VOIDED")
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Xero:
    draft_life = timedelta(minutes=35)
    """An access token lasts 30 minutes, and Xero turns away any request that arrives later."""

    def __init__(self, settings: XeroSettings, http: Http) -> None:
        self._settings, self._api = settings, XeroApi(settings, http)
        check = "In Xero, look under Bills to pay for this supplier and number, with the key in its description."
        self.contract = Contract(settings.timeout, check, fenced=True, looks_first=True)
        pace = Pace(provider="xero", per_minute=settings.calls_per_minute, per_day=settings.calls_per_day)
        self.pace = pace if settings.calls_per_minute else None

    async def ping(self) -> None:
        await self._list({"InvoiceNumbers": "onceward-doctor"})

    def bill(self, invoice: Invoice) -> Json:
        line = {
            "Description": invoice.description or f"Invoice {invoice.number}",
            "Quantity": 1,
            "UnitAmount": str(invoice.payable),
            "AccountCode": invoice.account or self._settings.account_code,
        } | ({"TaxType": self._settings.tax_type} if self._settings.tax_type else {})
        return {
            "Type": "ACCPAY",
            "Contact": {"Name": invoice.supplier},
            "InvoiceNumber": invoice.number,
            "Date": invoice.issued.isoformat(),
            "DueDate": (invoice.due or invoice.issued).isoformat(),
            "CurrencyCode": invoice.currency,
            "Status": self._settings.status,
            "LineAmountTypes": "Inclusive",
            "LineItems": [line if invoice.tax is None else line | {"TaxAmount": str(invoice.tax)}],
        }

    async def draft(self, key: str, request: Json) -> Answer:
        (line,) = request["LineItems"]
        amounts = {name: Decimal(line[name]) for name in ("UnitAmount", "TaxAmount") if name in line}
        if any(amount != round(amount, 2) for amount in amounts.values()):
            return Refused("Xero keeps two decimals, and would round this amount.")
        # Below money.LIMIT an amount has at most 14 digits, which a float prints exactly.
        line = line | {name: float(amount) for name, amount in amounts.items()}
        line["Description"] += f"\n[{key}]"
        return await self._write("PUT", request | {"Status": "DRAFT", "LineItems": [line]}, key)

    async def send(self, key: str, request: Json) -> Answer:
        change = {"InvoiceID": request[DRAFT], "InvoiceNumber": request["InvoiceNumber"], "Status": request["Status"]}
        answer = await self._write("POST", change)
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
        if (status := (await self._by_id(draft_id))["Status"]) != "DRAFT":
            return bool(status == "DELETED")
        return isinstance(await self._write("POST", {"InvoiceID": draft_id, "Status": "DELETED"}), Sent)

    async def look_up(self, key: str, request: Json) -> Finding:
        bills = await self._numbered(request)
        if _ID.fullmatch(named := request.get(REFERENCE, "")):
            bills += await self._list({"IDs": named})
        ours = [bill for bill in bills if _carries(bill, work_of(key))]
        for bill in ours:
            if _is_this_bill(bill, key, request):
                return _receipt(bill)
        drafts = [bill for bill in ours if bill["Status"] == "DRAFT"]
        current = [bill for bill in drafts if _carries(bill, f"{key}]")]
        booked = [bill for bill in ours if bill["Status"] not in ("DRAFT", "DELETED")]
        theirs = [
            bill for bill in bills if bill not in ours and bill["Status"] not in _GONE and _is_alike(bill, request)
        ]
        return Absent(
            drafts=_ids(current),
            outdated=_ids(bill for bill in drafts if bill not in current),
            lookalikes=_ids(booked + theirs),
        )

    async def leftovers(self, key: str, request: Json) -> Leftovers:
        ours = [bill for bill in await self._numbered(request) if _carries(bill, work_of(key))]
        return Leftovers(
            drafts=[bill["InvoiceID"] for bill in ours if bill["Status"] == "DRAFT"],
            final=[bill["InvoiceID"] for bill in ours if bill["Status"] not in ("DRAFT", *_GONE)],
        )

    async def _by_id(self, bill_id: str) -> Json:
        if found := await self._list({"IDs": bill_id}):
            return found[0]
        raise Unknown("Xero doesn't show the bill.")

    async def _numbered(self, request: Json) -> list[Json]:
        number: str = request["InvoiceNumber"]
        # InvoiceNumbers is a comma-separated list, with no way to escape a comma.
        return await self._list({"searchTerm": number} if "," in number else {"InvoiceNumbers": number})

    async def _list(self, query: dict[str, str]) -> list[Json]:
        bills: list[Json] = []
        for page in itertools.count(1):  # only a paged list has the lines
            reply = await self._api.call("GET", query | _EVERY_BILL | {"page": str(page)})
            if reply.status != 200:
                raise Unknown(f"HTTP {reply.status}.")
            bills += (found := reply.json()["Invoices"])
            if len(found) < PAGE:
                break
        return [bill for bill in bills if bill["Type"] == "ACCPAY"]

    async def _write(self, method: str, bill: Json, key: str | None = None) -> Answer:
        return _answer(await self._api.call(method, {"summarizeErrors": "true"}, key, json={"Invoices": [bill]}))


def _ids(bills: Iterable[Json]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(bill["InvoiceID"] for bill in bills))


def _carries(bill: Json, start_of_key: str) -> bool:
    """A key is the description's last line, in brackets."""
    descriptions = (line.get("Description", "") for line in bill.get("LineItems", []))
    return any(text.rpartition("\n")[2].startswith(f"[{start_of_key}") for text in descriptions)


def _is_this_bill(bill: Json, key: str, request: Json) -> bool:
    """Of a bill that this work made: whether it is in the books, and is what the request asks for."""
    if bill["InvoiceID"] == request.get(DRAFT):
        return bill["Status"] not in ("DRAFT", "DELETED")
    if _carries(bill, f"{key}]"):
        booked = bill["Status"] not in ("DRAFT", "DELETED")
    else:  # from before a restore, or from an earlier version of the invoice
        booked = bill["Status"] not in _GONE and (bill["Status"] != "DRAFT" or request["Status"] == "DRAFT")
    return booked and _says_the_same(bill, request)


def _says_the_same(bill: Json, request: Json) -> bool:
    held, (wanted,) = bill["LineItems"][0], request["LineItems"]
    pairs = [
        (Decimal(str(bill["Total"])), Decimal(wanted["UnitAmount"])),
        (bill["CurrencyCode"], request["CurrencyCode"]),
        (_day(bill.get("Date", "")), request["Date"]),
        (_day(bill.get("DueDate", "")), request["DueDate"]),
        (held.get("Description", "").rpartition("\n")[0], wanted["Description"]),
    ]
    if "TaxAmount" in wanted:
        pairs.append((Decimal(str(held.get("TaxAmount", 0))), Decimal(wanted["TaxAmount"])))
    return all(theirs == ours for theirs, ours in pairs)


def _day(text: str) -> str | None:
    """Xero writes a date as /Date(MILLISECONDS+0000)/."""
    found = re.match(r"/Date\((\d+)", text)
    return datetime.fromtimestamp(int(found[1]) / 1000, UTC).date().isoformat() if found else None


def _is_alike(bill: Json, request: Json) -> bool:
    def identity(each: Json) -> tuple[str, str]:
        return fold(each["Contact"].get("Name", "")), fold(each.get("InvoiceNumber", ""))

    return identity(bill) == identity(request)


def _answer(reply: Reply) -> Answer:
    body = reply.json()
    if reply.status == 200:
        (bill,) = body["Invoices"]
        return Refused(_errors([bill])) if bill.get("HasErrors") else _receipt(bill)
    if body.get("Type") == "ValidationException":
        return Refused(_errors(body["Elements"]))
    if body.get("Type") == "PostDataInvalidException":
        return Refused(body["Message"][:1000])  # such as a currency that Xero doesn't know
    return Unknown(f"HTTP {reply.status}.")


def _receipt(bill: Json) -> Sent:
    """Xero drops a draft's account code if it doesn't know it, and takes the bill."""
    coded = all(line.get("AccountCode") for line in bill.get("LineItems", []))
    return Sent({"id": bill["InvoiceID"]} | ({} if coded else {"note": "Xero left the bill without an account."}))


def _errors(elements: list[Json]) -> str:
    return " ".join(error["Message"] for element in elements for error in element.get("ValidationErrors", []))[:1000]
