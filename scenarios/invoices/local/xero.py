"""Xero's invoices, after `xero_accounting.yaml` in XeroAPI/Xero-OpenAPI and its published limits."""

import base64
import hashlib
import json
import math
import time
import uuid
from collections import defaultdict, deque
from datetime import UTC, date, datetime
from decimal import Decimal

from aiohttp import web

from onceward.kit import Json, World

CLIENT_ID, CLIENT_SECRET, ACCOUNT_CODE = "sandbox", "sandbox-secret", "429"
KEY_WINDOW = 360
TOKEN_LIFE = 1800
_TOKEN = "xero-sandbox-token-until-"
_PAGE = 100
_UNKNOWN_CURRENCIES = ("SSP", "XCG", "ZWG")
_UNAPPROVED = ("DRAFT", "SUBMITTED", "AUTHORISED", "DELETED")
_MOVES = {"DRAFT": _UNAPPROVED, "SUBMITTED": _UNAPPROVED, "AUTHORISED": ("AUTHORISED", "VOIDED")}


class Xero:
    def __init__(self, world: World) -> None:
        self._world = world
        self._bills = world.all("xero_bills")
        self._numbered: dict[str, list[str]] = defaultdict(list)
        for bill in self._bills.values():
            self._numbered[bill.get("InvoiceNumber", "")].append(bill["InvoiceID"])
        self._calls: deque[float] = deque()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/xero/connect/token", self._token),
            web.put("/xero/api.xro/2.0/Invoices", self._save),
            web.post("/xero/api.xro/2.0/Invoices", self._save),
            web.get("/xero/api.xro/2.0/Invoices", self._list),
            web.post("/sandbox/xero/bills", self._by_hand),
        ]

    async def _token(self, request: web.Request) -> web.Response:
        login = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if request.headers.get("Authorization") != login or b"client_credentials" not in await request.read():
            return web.json_response({"error": "invalid_client"}, status=400)
        token = f"{_TOKEN}{int(self._world.now()) + TOKEN_LIFE}"
        return web.json_response({"access_token": token, "expires_in": TOKEN_LIFE, "token_type": "Bearer"})

    async def _by_hand(self, request: web.Request) -> web.Response:
        """Someone keys a bill in or, with an `InvoiceID`, changes one, as only Xero's own pages can."""
        given = await request.json()
        if "InvoiceID" in given:
            return web.json_response(self._store(self._bills[given["InvoiceID"]] | given, confirmed=False))
        return web.json_response(self._create(given, key=""))

    def _admit(self, request: web.Request) -> None:
        expiry = request.headers.get("Authorization", "").removeprefix(f"Bearer {_TOKEN}")
        if not expiry.isdecimal() or int(expiry) < self._world.now():
            raise web.HTTPUnauthorized
        now, limit = time.monotonic(), self._world.knobs.get("xero_calls_per_minute", 60)
        while self._calls and self._calls[0] <= now - 60:
            self._calls.popleft()
        if limit and len(self._calls) >= limit:
            self._world.record("xero.throttled")
            wait = str(math.ceil(self._calls[0] + 60 - now))
            raise web.HTTPTooManyRequests(headers={"Retry-After": wait, "X-Rate-Limit-Problem": "minute"})
        if limit:
            self._calls.append(now)

    async def _save(self, request: web.Request) -> web.Response:
        """PUT creates. POST changes the bills whose ids it names, and creates the others."""
        self._admit(request)
        body, key = await request.read(), request.headers.get("Idempotency-Key", "")
        invoices = json.loads(body, parse_float=Decimal)["Invoices"]
        for invoice in invoices:
            self._world.record(f"xero.{request.method.lower()}", key=key, number=invoice.get("InvoiceNumber"))
        fingerprint = hashlib.sha256(request.query_string.encode() + body).hexdigest()
        seen = self._world.all("xero_keys").get(key)
        if seen and self._world.now() < seen["at"] + self._world.knobs.get("xero_key_window", KEY_WINDOW):
            if seen["request"] != fingerprint:
                return web.Response(status=400, text=f"Idempotency Key: {key} is used with a different request.")
            return web.json_response(seen["reply"], status=seen["status"])
        if len(key) > 128:
            return web.Response(status=400, text="The idempotency key is too long.")
        if request.method == "PUT":
            invoices = [{name: value for name, value in each.items() if name != "InvoiceID"} for each in invoices]
        status, reply = self._write(invoices, key, request.query.get("summarizeErrors") != "false")
        if key:
            remembered = {"at": self._world.now(), "request": fingerprint, "status": status, "reply": reply}
            self._world.put("xero_keys", key, remembered)
        return web.json_response(reply, status=status)

    def _write(self, invoices: list[Json], key: str, summarize: bool) -> tuple[int, Json]:
        if strange := [code for invoice in invoices if (code := invoice.get("CurrencyCode")) in _UNKNOWN_CURRENCIES]:
            message = f'Error converting value "{strange[0]}" to a CurrencyCode.'
            return 400, {"ErrorNumber": 14, "Type": "PostDataInvalidException", "Message": message}
        failures = [{"HasErrors": True, "ValidationErrors": self._validate(invoice)} for invoice in invoices]
        if summarize and (failed := [failure for failure in failures if failure["ValidationErrors"]]):
            error = {"ErrorNumber": 10, "Type": "ValidationException", "Message": "A validation exception occurred"}
            return 400, error | {"Elements": failed}
        results = zip(invoices, failures, strict=True)
        return 200, {
            "Status": "OK",
            "Invoices": [f if f["ValidationErrors"] else self._apply(i, key) for i, f in results],
        }

    def _is_coded(self, line: Json) -> bool:
        return line.get("AccountCode") in self._world.knobs.get("xero_accounts", [ACCOUNT_CODE, "6815"])

    def _validate(self, change: Json) -> list[Json]:
        before = self._bills.get(change.get("InvoiceID", ""), {})
        if "InvoiceID" in change and not before:
            return [{"Message": "An existing Invoice with the specified InvoiceID could not be found"}]
        if before and change.get("Status", before["Status"]) not in _MOVES.get(before["Status"], ()):
            return [{"Message": "Invoice not of valid status for modification"}]
        invoice = {"Status": "DRAFT"} | before | change
        lines, unchecked = invoice.get("LineItems", []), invoice["Status"] in ("DRAFT", "DELETED", "VOIDED")
        checks = {
            "Only bills are modelled here.": invoice.get("Type") == "ACCPAY",
            "A Contact must be specified.": 0 < len(invoice.get("Contact", {}).get("Name", "")) <= 255,
            "The invoice number is too long.": len(invoice.get("InvoiceNumber", "")) <= 255,
            "The DueDate must be specified.": "DueDate" in invoice or invoice.get("Status") != "AUTHORISED",
            "Each line needs a description.": lines and all(0 < len(x.get("Description", "")) <= 4000 for x in lines),
            "The account code is not valid.": unchecked or all(map(self._is_coded, lines)),
            "The total must not be negative.": _total(invoice) >= 0,
        }
        return [{"Message": message} for message, holds in checks.items() if not holds]

    def _apply(self, change: Json, key: str) -> Json:
        if "InvoiceID" not in change:
            return self._create(change, key)
        return self._store(self._bills[change["InvoiceID"]] | change, confirmed=True)

    def _create(self, invoice: Json, key: str) -> Json:
        """Bill numbers are not unique, so nothing here looks for an earlier one."""
        days = {name: invoice[name] for name in ("Date", "DueDate") if name in invoice}
        bill: Json = json.loads(json.dumps({"Status": "DRAFT"} | invoice | {"Total": _total(invoice)}, default=float))
        bill |= {name: _ms_date(day) for name, day in days.items()}
        bill |= {f"{name}String": f"{day}T00:00:00" for name, day in days.items()}
        bill |= {"InvoiceID": str(uuid.uuid4()), "HasErrors": False}
        for line in bill["LineItems"]:
            if not self._is_coded(line):
                bill["Warnings"] = [{"Message": f"Account code '{line.pop('AccountCode', '')}' has been removed."}]
        self._world.put("xero_drafts", bill["InvoiceID"], {"key": key, "number": bill.get("InvoiceNumber")})
        self._numbered[bill.get("InvoiceNumber", "")].append(bill["InvoiceID"])
        return self._store(bill, confirmed=False)

    def _store(self, bill: Json, *, confirmed: bool) -> Json:
        """A bill reaches the books, once, when it is no longer a draft or a call by its id confirms it as one."""
        self._world.put("xero_bills", bill["InvoiceID"], bill)
        draft = self._world.all("xero_drafts").get(bill["InvoiceID"])
        if draft and (confirmed or bill["Status"] != "DRAFT"):
            self._world.put("xero_drafts", bill["InvoiceID"], None)
            self._world.record(
                "xero.draft_deleted" if bill["Status"] == "DELETED" else "xero.bill",
                id=bill["InvoiceID"],
                key=draft["key"],
                supplier=bill["Contact"]["Name"],
                number=bill.get("InvoiceNumber"),
                currency=bill.get("CurrencyCode"),
                total=str(_total(bill)),
            )
        return bill

    async def _list(self, request: web.Request) -> web.Response:
        self._admit(request)
        query, hidden = request.query, self._world.knobs.get("xero_hidden", [])
        if "IDs" in query:
            bills = [self._bills[each] for each in query["IDs"].split(",") if each in self._bills]
        elif "InvoiceNumbers" in query:
            numbers = set(query["InvoiceNumbers"].split(",")) - set(hidden)
            bills = [self._bills[each] for number in numbers for each in self._numbered[number]]
        else:
            term = query.get("searchTerm", "").lower()
            numbers = {number for number in self._numbered if term in number.lower()} - set(hidden)
            bills = [self._bills[each] for number in sorted(numbers) for each in self._numbered[number]]
        if "Statuses" in query:
            bills = [bill for bill in bills if bill["Status"] in query["Statuses"].split(",")]
        if "page" in query:
            start = (int(query["page"]) - 1) * _PAGE
            return web.json_response({"Status": "OK", "Invoices": bills[start : start + _PAGE]})
        return web.json_response({"Status": "OK", "Invoices": [bill | {"LineItems": []} for bill in bills]})


def _total(invoice: Json) -> Decimal:
    lines = invoice.get("LineItems", [])
    return sum(
        (round(Decimal(str(line.get("UnitAmount", 0))), 2) * line.get("Quantity", 1) for line in lines), Decimal(0)
    )


def _ms_date(day: str) -> str:
    midnight = datetime.combine(date.fromisoformat(day), datetime.min.time(), UTC)
    return f"/Date({int(midnight.timestamp() * 1000)}+0000)/"
