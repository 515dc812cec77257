"""One contract for both accounting adapters: Xero's against the sandbox, and Tryton's against a real server."""

import base64
import json
from datetime import UTC, datetime
from decimal import Decimal

import httpx
import pytest

from onceward.domain.effects import DRAFT, Absent, Leftovers, NotTaken, Refused, Sent, Unanswered
from onceward.local.processes import free_port
from onceward.local.waiting import until
from scenarios.invoices.books.tryton import Tryton
from scenarios.invoices.books.xero import Xero
from scenarios.invoices.invoice import Invoice
from scenarios.invoices.settings import TrytonSettings, XeroSettings
from tests.services.tools import pip, run, serving
from tests.support import invoice, unique

TODAY = str(datetime.now(UTC).date())
BOOKS = """
import json, proteus.config
server = proteus.config.set_trytond("sqlite:///books", config_file="trytond.conf")
from trytond.modules.account.tests import tools as accounting
from trytond.modules.account_invoice.tests.tools import set_fiscalyear_invoice_sequences as numbered
from trytond.modules.company.tests import tools as companies
from trytond.transaction import Transaction
companies.create_company(currency="EUR")
numbered(accounting.create_fiscalyear()).click("create_period")
accounting.create_chart()
proteus.Model.get("party.party")(name="Acme Ltd").save()
ids = {f"{name}_account": accounting.get_accounts()[name].id for name in ("payable", "expense")}
ids["company"] = companies.get_company().id
ids["journal"] = proteus.Model.get("account.journal").find([("type", "=", "expense")])[0].id
with Transaction().start("books", 0):
    Key = server.pool.get("res.user.application")
    keys = Key.create([{"user": server.user, "application": "rest"}])
    Key.validate_(keys)
    (closed,) = server.pool.get("account.journal").create([{"name": "Closed", "type": "expense"}])
    periods = server.pool.get("account.period").search([])
    server.pool.get("account.journal.period").create(
        [{"journal": closed.id, "period": period.id, "state": "closed"} for period in periods]
    )
    print(json.dumps(ids | {"key": keys[0].key}))
"""


@pytest.fixture(scope="module")
def tryton(tmp_path_factory):
    """The settings for a fresh set of books."""
    programs = pip("tryton", "trytond==8.2.*", "trytond-account-invoice==8.2.*", "proteus==8.2.*")
    folder, port = tmp_path_factory.mktemp("tryton"), free_port()
    (folder / "trytond.conf").write_text(
        f"[database]\nuri = sqlite://\npath = {folder}\n[web]\nlisten = 127.0.0.1:{port}\n"
    )
    (folder / "books.sqlite").touch()
    (folder / "password").write_text(unique("a long password "))
    database = "-c", "trytond.conf", "-d", "books"
    modules = "-u", "account_invoice", "--activate-dependencies", "--email", "admin@example.invalid", "-p"
    run(programs / "trytond-admin", *database, *modules, cwd=folder, env={"TRYTONPASSFILE": str(folder / "password")})
    ids = json.loads(
        run(programs / "python", "-c", BOOKS, cwd=folder, env={"TRYTOND_CONFIG": str(folder / "trytond.conf")}).stdout
    )
    with serving("tryton", [programs / "trytond", *database], folder, f"http://127.0.0.1:{port}", cwd=folder):
        yield ids | {"url": f"http://127.0.0.1:{port}/books"}


def records(tryton, model, domain, *fields):
    def encoded(value):
        return base64.urlsafe_b64encode(json.dumps(value).encode()).decode()

    headers = {"Authorization": f"Bearer {tryton['key']}", "X-Tryton-Context": encoded({"company": tryton["company"]})}
    query = [("d", encoded(domain)), *(("f", field) for field in fields)]
    return (
        httpx.get(f"{tryton['url']}/rest/model/{model}", params=query, headers=headers, trust_env=False)
        .raise_for_status()
        .json()
    )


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


async def send(adapter, key, item, **fields):
    request = adapter.bill(Invoice(**item)) | fields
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
    request = adapter.bill(Invoice(**item))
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
        assert await adapter.look_up(f"{key}1", adapter.bill(Invoice(**item | correction))) == Absent(
            lookalikes=(draft,)
        )
    assert await adapter.look_up(new_key(), adapter.bill(Invoice(**item | {"supplier": "Other"}))) == Absent()
    assert not await adapter.discard(draft)
    assert books[1](item["number"]) == [Decimal("1234.56")]


async def test_drafts_that_arrive_late_neither_block_the_bill_nor_stay(books):
    adapter, key, item = books[0](), new_key(), invoice(issued=TODAY)
    request = adapter.bill(Invoice(**item))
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
        self.request = self.adapter.bill(Invoice(**invoice(issued=TODAY)))

    async def post(self, path, body):
        reply = await self.adapter._call("POST", path, json=body)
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
    sent = await send(books[0](), new_key(), item := invoice(), Status="DRAFT")
    assert "without an account" in sent.receipt["note"]
    assert books[1](item["number"]) == [Decimal(120)]


def test_with_lost_replies_and_kills_trytons_books_hold_each_invoice_once_and_balance(stack, sandbox, clerk, tryton):
    sandbox.turn(upstream=tryton["url"])
    settings = tryton | {"url": f"{sandbox.url}/upstream", "timeout": 4, "settle": 1}
    settings = {f"ONCEWARD_TRYTON_{name.upper()}": str(value) for name, value in settings.items()}
    stack.restart_host(dict(stack.overrides) | settings | {"ONCEWARD_INVOICES_ACCOUNTING": "tryton"})
    started = {}
    for path in (r"account\.invoice$", "/post$"):
        for rule in ({"do": "drop"}, {"do": "hold"}, {"do": "swallow", "when": "before"}):
            fault, item = sandbox.fault(method="POST", path=path, **rule), invoice(issued=TODAY)
            started[item["number"]] = clerk.start("invoices", item)["workId"]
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
    assert [sum(Decimal(line[side]["decimal"]) for line in lines) for side in ("debit", "credit")] == [6 * 120] * 2

    late, item = sandbox.fault("hold", when="before", method="POST", path=r"account\.invoice$"), invoice(issued=TODAY)
    clerk.wait(work_id := clerk.start("invoices", item)["workId"], "posted")
    late.deliver()
    until(lambda: "draft_removed" in [entry["event"] for entry in clerk.timeline(work_id)], "the stray draft to go")
    assert len(records(tryton, "account.invoice", [["reference", "=", item["number"]]], "id")) == 1
