"""One contract for both accounting adapters: Xero's against the sandbox, and Tryton's against a real server."""

import base64
import json
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from onceward.domain.effects import DRAFT, Absent, Leftovers, NotTaken, Refused, Sent, Unanswered
from onceward.local.waiting import until
from scenarios.invoices.booking import bill_for
from scenarios.invoices.books.tryton import Tryton
from scenarios.invoices.books.xero import Xero
from scenarios.invoices.invoice import Invoice
from scenarios.invoices.settings import TrytonSettings, XeroSettings
from tests import public_invoices
from tests.services.tryton import post_to_tryton, records
from tests.support import CASES, invoice, needs_public_invoices, unique

TODAY = str(datetime.now(UTC).date())


@pytest.fixture(params=["xero", "tryton"])
def books(request, stack, http, monkeypatch):
    """Makes an adapter, and says which totals its books hold under a number."""
    if request.param == "xero":
        for name, value in stack.settings().items():
            monkeypatch.setenv(name, value)
        return (
            lambda secret=None: Xero(XeroSettings(**{"client_secret": secret} if secret else {}), http),
            lambda number: [Decimal(bill["total"]) for bill in stack.sandbox.log("xero.bill", number=number)],
        )
    tryton = request.getfixturevalue("tryton")
    return (
        lambda secret=None: Tryton(TrytonSettings(**tryton | {"key": secret or tryton["key"]}), http),
        lambda number: [
            Decimal(row["total_amount"]["decimal"])
            for row in records(tryton, "account.invoice", [["reference", "=", number]], "total_amount")
        ],
    )


def request_for(adapter, item):
    read = Invoice(**item)
    return adapter.request_for(bill_for(read, adapter.taxes, read.due or read.issued))


async def send(adapter, key, item, **fields):
    request = request_for(adapter, item) | fields
    try:
        draft = await adapter.draft(key, request)
        return await adapter.send(key, request | {DRAFT: draft.receipt["id"]}) if isinstance(draft, Sent) else draft
    except Unanswered as unanswered:
        return unanswered


def new_key():
    return f"{unique()}-bill-3"


@pytest.mark.parametrize("number", ["plain", 'a,b "c" & d/é', "100%_\\"])
async def test_a_bill_is_posted_once_and_is_ours_only_under_our_key(books, number):
    adapter, key, item = books[0](), new_key(), invoice(number=unique(number), issued=TODAY, payable="1234.56")
    request = request_for(adapter, item)
    await adapter.ping()
    assert await adapter.look_up(key, request) == Absent()
    draft = (await adapter.draft(key, request)).receipt["id"]
    assert await adapter.look_up(key, request) == Absent(drafts=(draft,))
    assert await adapter.look_up(f"{key}1", request) == Absent(outdated=(draft,))
    sent = await adapter.send(key, request | {DRAFT: draft})
    assert sent == Sent({"id": draft})
    assert await adapter.look_up(key, request) == await adapter.send(key, request | {DRAFT: draft}) == sent
    assert await adapter.look_up(f"{key}1", request) == sent  # as after a restore
    assert await adapter.look_up(new_key(), request) == Absent(lookalikes=(draft,))
    for correction in ({"payable": "9"}, {"due": "2099-01-01"}, {"description": "Other"}):
        assert await adapter.look_up(f"{key}1", request_for(adapter, item | correction)) == Absent(lookalikes=(draft,))
    assert await adapter.look_up(new_key(), request_for(adapter, item | {"supplier": "Other"})) == Absent()
    assert not await adapter.discard(draft)
    assert books[1](item["number"]) == [Decimal("1234.56")]


async def test_drafts_that_arrive_late_neither_block_the_bill_nor_stay(books):
    adapter, key, item = books[0](), new_key(), invoice(issued=TODAY, payable="120.00")
    request = request_for(adapter, item)
    await adapter.draft(f"{key}1", request)
    sent = await send(adapter, key, item)
    await adapter.draft(f"{key}2", request)
    assert await adapter.look_up(key, request) == sent
    for stray in (await adapter.leftovers(key, request)).drafts:
        assert [await adapter.discard(stray), await adapter.discard(stray)] == [True, True]
    assert await adapter.leftovers(key, request) == Leftovers([], [sent.receipt["id"]])
    assert books[1](item["number"]) == [Decimal(120)]


async def test_a_refusal_and_wrong_credentials_leave_nothing_in_the_books(books, sandbox):
    sandbox.turn(xero_accounts=[])
    item = invoice(issued="1999-01-01")  # Tryton has no period for it
    assert isinstance(await send(books[0](), new_key(), item), Refused)
    assert isinstance(await send(books[0]("wrong"), new_key(), item), NotTaken)
    assert books[1](item["number"]) == []


class Posting:
    """One bill for Tryton."""

    def __init__(self, tryton, http):
        self.tryton, self.adapter, self.key = tryton, Tryton(TrytonSettings(**tryton), http), new_key()
        self.request = request_for(self.adapter, invoice(issued=TODAY))

    async def post(self, path, body):
        reply = await self.adapter._api.call("POST", path, json=body)
        assert reply.status == 200, reply.body
        return reply.json()

    async def draft(self):
        return (await self.adapter.draft(self.key, self.request)).receipt["id"]

    async def send(self, draft):
        return await self.adapter.send(self.key, self.request | {DRAFT: draft})

    async def look_up(self):
        return await self.adapter.look_up(self.key, self.request)

    def states(self):
        return [row["state"] for row in records(self.tryton, "account.invoice", [["comment", "=", self.key]], "state")]


@pytest.fixture
def posting(tryton, http):
    return Posting(tryton, http)


async def test_a_draft_that_someone_cancelled_in_tryton_is_no_bill(posting):
    draft = await posting.draft()
    await posting.post(f"account.invoice/{draft}/cancel", {})
    assert isinstance(await posting.look_up(), Absent)
    assert isinstance(await posting.send(draft), Refused)


async def test_a_closed_journal_period_is_a_refusal_that_says_so(posting, tryton):
    (journal,) = records(tryton, "account.journal", [["name", "=", "Closed"]], "id")
    posting.request["journal"] = journal["id"]
    assert "period is closed" in (await posting.send(await posting.draft())).cause
    assert posting.states() == []


@pytest.mark.parametrize("books", ["xero"], indirect=True)
async def test_xero_says_why_it_cannot_read_a_bill_and_when_a_draft_lost_its_account(books, sandbox):
    assert "ZWG" in (await send(books[0](), new_key(), invoice(currency="ZWG"))).cause
    sandbox.turn(xero_accounts=[])
    sent = await send(books[0](), new_key(), item := invoice(payable="120.00"), Status="DRAFT")
    assert "without an account" in sent.receipt["note"]
    assert books[1](item["number"]) == [Decimal(120)]


def test_with_lost_replies_and_kills_trytons_books_hold_each_invoice_once_and_balance(stack, sandbox, clerk, tryton):
    post_to_tryton(stack, tryton, timeout=4, settle=1)
    started, total = {}, 0
    for path in (r"account\.invoice$", "/post$"):
        for rule in ({"do": "drop"}, {"do": "hold"}, {"do": "swallow", "when": "before"}):
            fault, item = sandbox.fault(method="POST", path=path, **rule), invoice(issued=TODAY)
            started[item["number"]] = clerk.start("invoices", item)["workId"]
            total += Decimal(item["payable"])
            fault.wait()
            if rule["do"] != "drop":
                stack.kill_worker()
            fault.release()
            clerk.wait(started[item["number"]], "approved", "posted")
    for work_id in started.values():
        clerk.wait(work_id, "posted")
    bills = records(tryton, "account.invoice", [["reference", "in", list(started)]], "reference", "state", "move")
    assert sorted((bill["reference"], bill["state"]) for bill in bills) == [
        (number, "posted") for number in sorted(started)
    ]
    lines = records(tryton, "account.move.line", [["move", "in", [bill["move"] for bill in bills]]], "debit", "credit")
    assert [sum(Decimal(line[side]["decimal"]) for line in lines) for side in ("debit", "credit")] == [total] * 2

    late, item = sandbox.fault("hold", when="before", method="POST", path=r"account\.invoice$"), invoice(issued=TODAY)
    clerk.wait(work_id := clerk.start("invoices", item)["workId"], "posted")
    late.deliver()
    until(lambda: "draft_removed" in [entry["event"] for entry in clerk.timeline(work_id)], "the stray draft to go")
    assert len(records(tryton, "account.invoice", [["reference", "=", item["number"]]], "id")) == 1


def amount(value):
    return Decimal(value["decimal"])


def posted(clerk, approver, content):
    work = clerk.start("invoices", content=content)
    if work["state"] == "waiting":
        approver.decide(work["approval"])
    status = clerk.wait(work["workId"], "done", "attention")
    assert (status["attention"], status["phase"]) == (None, "posted")
    return int(status["details"]["billId"])


def balance(tryton, bill_ids, *conditions):
    moves = [bill["move"] for bill in records(tryton, "account.invoice", [["id", "in", bill_ids]], "move")]
    lines = records(tryton, "account.move.line", [["move", "in", moves], *conditions], "debit", "credit")
    return sum(amount(line["debit"]) - amount(line["credit"]) for line in lines)


@needs_public_invoices
def test_tryton_books_each_public_invoice_with_its_own_net_and_tax_for_each_rate(stack, clerk, approver, tryton):
    post_to_tryton(stack, tryton)
    names = {tax_id: name for name, tax_id in tryton["taxes"].items()}
    for number, content, stated in public_invoices.each_under_its_own_number():
        bill_id, booked = posted(clerk, approver, content), Counter()
        for row in records(tryton, "account.invoice.tax", [["invoice", "=", bill_id]], "tax", "base", "amount"):
            booked[names[row["tax"]], "net"] += amount(row["base"])
            booked[names[row["tax"]], "tax"] += amount(row["amount"])
        (file,) = records(tryton, "ir.attachment", [["resource", "=", f"account.invoice,{bill_id}"]], "data")
        assert (booked, balance(tryton, [bill_id])) == (Counter(stated), 0), number
        assert base64.b64decode(file["data"]["base64"]) == content


def test_in_tryton_corrections_and_credit_notes_leave_what_is_owed(stack, clerk, approver, tryton):
    def owed():
        bills = records(tryton, "account.invoice", [["party.name", "=", "Contoso GmbH"]], "id")
        return -balance(tryton, [bill["id"] for bill in bills], ["account", "=", tryton["payable_account"]])

    post_to_tryton(stack, tryton)
    original, corrected, credit = (
        (CASES / name).read_bytes() for name in ("three-vat-rates.xml", "corrected-384.xml", "credit-note.xml")
    )
    again = corrected.replace(b"2026-12-10", b"2026-12-11")  # under the same number, of which Tryton warns
    stages = [(original, 2029), (corrected, 1880), (again, 1880), (credit.replace(b"GS-77", b"RE-1001"), 95)]
    for content, expected in stages:
        posted(clerk, approver, content)
        assert owed() == expected


def test_tryton_takes_an_account_by_its_code_and_a_tax_as_it_is_stated(stack, clerk, approver, tryton):
    post_to_tryton(stack, tryton)
    item = invoice(payable="107.01", tax="7.01", account="6815")
    bill_id = posted(clerk, approver, json.dumps(item).encode())
    assert balance(tryton, [bill_id], ["account.code", "=", "6815"]) == 100
    assert balance(tryton, [bill_id], ["account", "=", tryton["payable_account"]]) == Decimal("-107.01")
