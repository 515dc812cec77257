"""Xero's bills, credit notes and attachments, after `xero_accounting.yaml` in XeroAPI/Xero-OpenAPI."""

import hashlib
import json
import re
import uuid
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

from aiohttp import web

from onceward.kit import Json, World
from scenarios.invoices.local.xero_books import dated, number_of, objections, worked_out
from scenarios.invoices.local.xero_gate import Gate

ACCOUNT_CODE = "429"
KEY_WINDOW = 360
_PAGE = 100
_MAX_FILE, _MAX_FILES = 10 * 2**20, 10
_UNKNOWN_CURRENCIES = ("SSP", "XCG", "ZWG")
_WHERE = re.compile(r'Type=="ACCPAYCREDIT"(?: AND CreditNoteNumber=="([^"\\]*)")?')


def routes(world: World) -> list[web.RouteDef]:
    gate = Gate(world)
    bills = Endpoint(world, gate, Shape("Invoices", "ACCPAY", "InvoiceID", "bill"))
    credit_notes = Endpoint(world, gate, Shape("CreditNotes", "ACCPAYCREDIT", "CreditNoteID", "credit_note"))
    return [
        web.post("/xero/connect/token", gate.grant_token),
        web.post("/sandbox/xero/bills", bills.by_hand),
        *bills.routes(),
        *credit_notes.routes(),
    ]


@dataclass(frozen=True)
class Shape:
    plural: str
    type: str
    id: str
    name: str
    """In the sandbox's log and state."""


class Endpoint:
    def __init__(self, world: World, gate: Gate, shape: Shape) -> None:
        self._world, self._gate, self._shape, self._collection = world, gate, shape, f"xero_{shape.name}s"
        self._held = world.all(self._collection)
        self._numbered: dict[str, list[str]] = defaultdict(list)
        for bill_id, bill in self._held.items():
            self._numbered[number_of(bill)].append(bill_id)

    def routes(self) -> list[web.RouteDef]:
        path = f"/xero/api.xro/2.0/{self._shape.plural}"
        handlers = [
            ("PUT", path, self._save),
            ("POST", path, self._save),
            ("GET", path, self._list),
            ("GET", path + "/{id}", self._one),
            ("GET", path + "/{id}/Attachments", self._files),
            ("PUT", path + "/{id}/Attachments/{name}", self._attach),
        ]
        return [web.route(method, where, self._gate.guarding(handler)) for method, where, handler in handlers]

    async def by_hand(self, request: web.Request) -> web.Response:
        """Someone keys a bill in or, with an `InvoiceID`, changes one, as only Xero's own pages can."""
        given = await request.json()
        if self._shape.id in given:
            return web.json_response(self._store(self._held[given[self._shape.id]] | given, confirmed=False))
        return web.json_response(self._create(given, key=""))

    async def _save(self, request: web.Request) -> web.Response:
        """PUT creates. POST changes the bills whose ids it names, and creates the others."""
        body, key = await request.read(), request.headers.get("Idempotency-Key", "")
        bills = json.loads(body, parse_float=Decimal)[self._shape.plural]
        for bill in bills:
            self._world.record(f"xero.{request.method.lower()}", key=_key_of(bill, key), number=number_of(bill) or None)
        fingerprint = hashlib.sha256(request.query_string.encode() + body).hexdigest()
        seen = self._world.all("xero_keys").get(key)
        if seen and self._world.now() < seen["at"] + self._world.knobs.get("xero_key_window", KEY_WINDOW):
            if seen["request"] != fingerprint:
                return web.Response(status=400, text=f"Idempotency Key: {key} is used with a different request.")
            return web.json_response(seen["reply"], status=seen["status"])
        if len(key) > 128:
            return web.Response(status=400, text="The idempotency key is too long.")
        if request.method == "PUT":
            bills = [{name: value for name, value in each.items() if name != self._shape.id} for each in bills]
        status, reply = self._write(bills, key, request.query.get("summarizeErrors") != "false")
        if key:
            remembered = {"at": self._world.now(), "request": fingerprint, "status": status, "reply": reply}
            self._world.put("xero_keys", key, remembered)
        return web.json_response(reply, status=status)

    def _write(self, bills: list[Json], key: str, summarize: bool) -> tuple[int, Json]:
        if strange := [code for bill in bills if (code := bill.get("CurrencyCode")) in _UNKNOWN_CURRENCIES]:
            message = f'Error converting value "{strange[0]}" to a CurrencyCode.'
            return 400, {"ErrorNumber": 14, "Type": "PostDataInvalidException", "Message": message}
        problems = [self._validate(bill) for bill in bills]
        if summarize and any(problems):
            return 400, _invalid(*filter(None, problems))
        results = [
            _failed(found) if found else self._apply(bill, key) for bill, found in zip(bills, problems, strict=True)
        ]
        return 200, {"Status": "OK", self._shape.plural: results}

    @property
    def _accounts(self) -> list[str]:
        return list(self._world.knobs.get("xero_accounts", [ACCOUNT_CODE, "6815"]))

    def _validate(self, change: Json) -> list[str]:
        before = self._held.get(change.get(self._shape.id, ""), {})
        if self._shape.id in change and not before:
            return [f"An existing document with the specified {self._shape.id} could not be found"]
        return objections(before, change, self._shape.type, self._accounts)

    def _apply(self, change: Json, key: str) -> Json:
        if self._shape.id not in change:
            return self._create(change, key)
        return self._store(self._held[change[self._shape.id]] | change, confirmed=True)

    def _create(self, given: Json, key: str) -> Json:
        """Numbers are not unique, so nothing here looks for an earlier one."""
        bill: Json = json.loads(json.dumps(dated(worked_out({"Status": "DRAFT"} | given)), default=float))
        bill |= {self._shape.id: (bill_id := str(uuid.uuid4())), "HasErrors": False}
        for line in bill["LineItems"]:
            if line.get("AccountCode") not in self._accounts:
                bill["Warnings"] = [{"Message": f"Account code '{line.pop('AccountCode', '')}' has been removed."}]
        self._world.put("xero_drafts", bill_id, {"key": _key_of(bill, key), "number": number_of(bill)})
        self._numbered[number_of(bill)].append(bill_id)
        return self._store(bill, confirmed=False)

    def _store(self, bill: Json, *, confirmed: bool) -> Json:
        """A bill reaches the books, once, when it is no longer a draft or a call by its id confirms it as one."""
        self._world.put(self._collection, bill_id := bill[self._shape.id], bill)
        draft = self._world.all("xero_drafts").get(bill_id)
        if draft and (confirmed or bill["Status"] != "DRAFT"):
            self._world.put("xero_drafts", bill_id, None)
            self._world.record(
                "xero.draft_deleted" if bill["Status"] == "DELETED" else f"xero.{self._shape.name}",
                id=bill_id,
                key=draft["key"],
                supplier=bill["Contact"]["Name"],
                number=number_of(bill),
                currency=bill.get("CurrencyCode"),
                total=f"{bill['Total']:.2f}",
            )
        return bill

    async def _list(self, request: web.Request) -> web.Response:
        query = request.query
        if "IDs" in query:
            bills = [self._held[each] for each in query["IDs"].split(",") if each in self._held]
        else:
            numbers = self._numbers(request) - set(self._world.knobs.get("xero_hidden", []))
            bills = [self._held[each] for number in sorted(numbers) for each in self._numbered[number]]
        if "Statuses" in query:
            bills = [bill for bill in bills if bill["Status"] in query["Statuses"].split(",")]
        if "page" in query:
            start = (int(query["page"]) - 1) * _PAGE
            return self._listing(bills[start : start + _PAGE])
        return self._listing([bill | {"LineItems": []} for bill in bills])

    def _numbers(self, request: web.Request) -> set[str]:
        query = request.query
        if "where" in query:
            if not (where := _WHERE.fullmatch(query["where"])):
                raise web.HTTPBadRequest(text="This filter is not modelled here.")
            return {where[1]} if where[1] else set(self._numbered)
        if "InvoiceNumbers" in query:
            return set(query["InvoiceNumbers"].split(","))
        return {number for number in self._numbered if query.get("searchTerm", "").lower() in number.lower()}

    async def _one(self, request: web.Request) -> web.Response:
        return self._listing([self._named(request)])

    async def _files(self, request: web.Request) -> web.Response:
        self._named(request)
        return web.json_response({"Attachments": list(self._files_of(request).values())})

    async def _attach(self, request: web.Request) -> web.Response:
        """A file takes the place of one of its name."""
        bill, files = self._named(request), self._files_of(request)
        name, content = request.match_info["name"], await request.read()
        if (
            not 0 < len(content) <= _MAX_FILE
            or len(files.keys() | {name}) > _MAX_FILES
            or set(name) & set('<>:"/\\|?*')
        ):
            return web.json_response(
                _invalid(["The file is empty, too large, one too many or badly named."]), status=400
            )
        if name not in files:
            files[name] = {"AttachmentID": str(uuid.uuid4()), "FileName": name, "MimeType": request.content_type}
            facts = {"id": files[name]["AttachmentID"], "number": number_of(bill), "name": name}
            self._world.record("xero.attachment", **facts, sha256=hashlib.sha256(content).hexdigest())
        files[name]["ContentLength"] = len(content)
        self._world.put("xero_attachments", request.match_info["id"], files)
        self._world.put(self._collection, request.match_info["id"], bill | {"HasAttachments": True})
        return web.json_response({"Attachments": [files[name]]})

    def _named(self, request: web.Request) -> Json:
        if request.match_info["id"] not in self._held:
            raise web.HTTPNotFound
        return dict(self._held[request.match_info["id"]])

    def _files_of(self, request: web.Request) -> Json:
        return dict(self._world.all("xero_attachments").get(request.match_info["id"], {}))

    def _listing(self, bills: list[Json]) -> web.Response:
        return web.json_response({"Status": "OK", self._shape.plural: bills})


def _key_of(bill: Json, of_the_call: str) -> str:
    """For the log. Bills that share a call are told apart by the bracketed last line of their description."""
    first_line: Json = next(iter(bill.get("LineItems", [])), {})
    found = re.search(r"\n\[([^\n]+)\]\Z", first_line.get("Description", ""))
    return found[1] if found else of_the_call


def _failed(messages: list[str]) -> Json:
    return {"HasErrors": True, "ValidationErrors": [{"Message": message} for message in messages]}


def _invalid(*elements: list[str]) -> Json:
    error = {"ErrorNumber": 10, "Type": "ValidationException", "Message": "A validation exception occurred"}
    return error | {"Elements": list(map(_failed, elements))}
